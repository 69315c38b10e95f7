"""Sweeps: a grid of conditions, with a search inside each cell."""
