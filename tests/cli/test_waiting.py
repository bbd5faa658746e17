import json

import pytest

from lt_doctor.cli.progress import status
from lt_doctor.engine.options import Progress

from .running import Terminal, started, wait_for


def test_progress_is_on_the_terminal_and_erased_and_the_report_is_on_stdout(stock, pause):
    arguments = ("check", "--only", "argmax.precision", *stock, "--format", "json")
    env = {**pause.env, "TERM": "xterm"}
    with Terminal() as terminal, started(*arguments, env=env, stderr=terminal.device) as doctor:
        wait_for(lambda: "argmax.precision" in terminal.shown(), "the running probe to be named")
        pause.release()
        shown = terminal.shown_by(doctor)
        assert json.load(doctor.stdout)["complete"]
    assert "0/1" in shown
    assert shown.endswith("\x1b[2K")  # the line is erased


@pytest.mark.parametrize(
    ("age_seconds", "left"), [(0, "about 10 min left"), (570, "about 30 s left"), (700, "nearly done")]
)
def test_the_time_left_counts_down_between_updates(age_seconds, left):
    assert status(Progress("dot.axis", 3, 12, 600.0), age_seconds) == f"3/12, {left}: dot.axis"


def test_a_layer_name_stays_on_its_line():
    assert status(Progress("a\nlayer", 3, 12, None), 0) == "3/12: a layer"
