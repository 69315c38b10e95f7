"""From records to rows with their labels, the audit of them, and writing rows out."""
