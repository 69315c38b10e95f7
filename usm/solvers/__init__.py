"""The solvers, over shared encoders, decoders and one beam search."""
