"""A fault of ours never ends the job, nor changes its exit status."""

import pytest

from ..cli.running import with_startup_code

BREAKS_THE_DOCTOR = """
import sys
if sys.argv[0] == "-m":
    from lt_doctor.commands.run.triage import Triage
    Triage.findings = lambda *_: 1 / 0
"""
SABOTAGE = {
    "the judge": "",
    "the watcher": "sys.modules['_lt_watch.journal'].entry = None",
    "the socket": "os.remove(os.environ['PYTHONPATH'].split(os.pathsep)[0] + '/doctor')",
}


@pytest.mark.parametrize("broken", SABOTAGE)
def test_the_guard_steps_aside(job, tmp_path, broken):
    code = f"""
        import sys
        {SABOTAGE[broken]}
        print((nd.ones(2) + 1).asnumpy())
    """
    ran = job("1.9.1", code, env=None if SABOTAGE[broken] else with_startup_code(tmp_path, BREAKS_THE_DOCTOR))
    assert (ran.status, ran.stdout, ran.stderr, ran.report["complete"]) == (0, "[2. 2.]\n", "", False)
    assert "stepped aside" in ran.notes


@pytest.mark.parametrize(("sent", "is_complete"), [(b"", True), (b'{"about": "ca', False)])
def test_a_process_that_is_ended_as_it_asks_costs_the_verdict_only_if_it_has_begun(job, sent, is_complete):
    code = f"""
        import socket
        with socket.socket(socket.AF_UNIX) as line:
            line.connect(os.path.join(os.environ["PYTHONPATH"].split(os.pathsep)[0], "doctor"))
            line.sendall({sent!r})
        (nd.ones(2) + 1).asnumpy()
    """
    assert job("1.9.1", code).report["complete"] == is_complete
