"""USM itself: Algorithm 1, uncertainty, selection, the paraphraser and the rewards."""
