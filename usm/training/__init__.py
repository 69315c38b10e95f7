"""The one training loop, for solvers and the paraphraser alike."""
