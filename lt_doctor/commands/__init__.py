"""The commands. Each turns its input into a few steps on a session, or works on files alone."""
