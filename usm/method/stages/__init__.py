"""What all stages share: their inputs, their keys, their running and their stored outputs."""
