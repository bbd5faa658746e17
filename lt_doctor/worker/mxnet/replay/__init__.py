"""Writing a recording of a step, and making its calls again on another install."""
