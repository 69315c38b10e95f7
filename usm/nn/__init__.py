"""What solvers share: the interface, encoders, decoders, recurrences and one beam search."""
