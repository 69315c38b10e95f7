"""Hugging Face encoders: fetched, fine-tuned or frozen."""
