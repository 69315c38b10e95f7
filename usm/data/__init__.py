"""From users' files to problems: reading, quantities, audit, splits, the demo corpus, downloads."""
