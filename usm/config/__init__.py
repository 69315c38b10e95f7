"""Settings, presets, overrides, and solvers and strategies by name. None of it imports torch."""
