"""From rows to a run's labeled, pool, validation and test problems."""
