from ..run.conftest import job, run, script, surroundings  # noqa: F401
