"""From a file's bytes to records, and which column holds what."""
