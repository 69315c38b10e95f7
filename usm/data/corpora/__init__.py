"""The demo corpus, and downloads of public data sets."""
