"""What surrounds a problem in the wild and is no part of it: markup, its number, its options."""
