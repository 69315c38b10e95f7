"""A saved model: its files, decoding, confidence and predictions."""
