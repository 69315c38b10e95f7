"""Decoding, accuracy and intervals."""
