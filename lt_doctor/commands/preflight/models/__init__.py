"""A graph from each form that a model comes in. This runs in the caller, with its own MXNet."""
