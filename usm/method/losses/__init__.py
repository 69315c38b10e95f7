"""The losses on unlabeled problems. Each is written as a plug-in would be."""
