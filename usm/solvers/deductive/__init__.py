"""The deductive solver and its search."""
