"""Math-EN, with the convolutional member of its ensemble."""
