"""Encoders that learn their own word embeddings."""
