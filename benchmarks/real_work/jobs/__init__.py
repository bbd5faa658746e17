"""Ordinary MXNet programs that know nothing of lt-doctor. Each makes up its data, and prints its results."""
