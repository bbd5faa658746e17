"""Replaying a step: call by call in the interpreter, or whole, as its job runs it."""
