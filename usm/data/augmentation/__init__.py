"""More problems to learn from: variants of the labeled ones."""
