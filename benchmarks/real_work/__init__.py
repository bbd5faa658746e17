"""Healthy jobs, which the guard must leave as they are and call clear."""
