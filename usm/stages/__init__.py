"""The store of stages' outputs, and the keys under which work is found again."""
