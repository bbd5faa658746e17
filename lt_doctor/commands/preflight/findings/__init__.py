"""The findings of a pre-flight, in the words of the causes in `rules`."""
