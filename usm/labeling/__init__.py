"""A language model as the first teacher: `usm label`."""
