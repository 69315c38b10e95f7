"""From a problem's text to its words and quantities."""
