"""Files and folders, and the stored forms that several layers read."""
