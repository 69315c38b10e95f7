"""Decoders that write an equation as a tree, or token by token."""
