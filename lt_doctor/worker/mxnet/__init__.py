"""All that knows MXNet: the survey of an install, shapes, and running a call."""
