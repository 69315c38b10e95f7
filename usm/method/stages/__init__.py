"""What the stages share: their inputs, their running, and their stored outputs."""
