"""Checking an answer key: the equations that give it, and the evidence against it."""
