"""The deductive solver and its decoder."""
