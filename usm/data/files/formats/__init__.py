"""File formats. Each reader turns bytes into records, and knows nothing of equations."""
