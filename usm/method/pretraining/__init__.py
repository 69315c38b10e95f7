"""Continued pretraining of an encoder on problem text."""
