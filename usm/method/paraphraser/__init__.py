"""The question paraphraser, whose likelihood is a reward."""
