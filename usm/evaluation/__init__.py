"""Accuracy, intervals and error analysis."""
