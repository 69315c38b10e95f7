"""Expression trees: parsing, printing, exact evaluation and grammar."""
