"""The Deep Neural Solver, with its retrieval and its significant numbers."""
