"""`lt-doctor replay`: make the calls of a recorded step on another install, and compare."""
