"""From users' files to problems: reading, quantities, audit and splits."""
