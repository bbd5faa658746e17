"""A worker holds the settings as the job's MXNet does, which reads some of them only once."""

import subprocess
import textwrap

import pytest

from lt_doctor.commands.run.settings_history import SettingsHistory
from lt_doctor.worker.spec.call import Call

# On 1.9.1, oneDNN gets this softmax right, and MXNet's own kernel does not.
LONG = "print(round(nd.softmax(nd.ones((1, 3 * 2**23))).asnumpy().sum(dtype='float64'), 1))"
SHORT = "nd.softmax(nd.ones((2, 4))).wait_to_read()"
IN_A_GRAPH = "mx.sym.softmax(mx.sym.var('x')).bind(mx.cpu(), {'x': nd.ones((2, 4))}).forward()"
OFF, ON = (f"os.environ['MXNET_MKLDNN_ENABLED'] = '{value}'" for value in "01")
UNSET = "del os.environ['MXNET_MKLDNN_ENABLED']"


@pytest.mark.parametrize(
    ("lines", "is_right"),
    [
        pytest.param([SHORT, OFF], True, id="turned off too late"),
        pytest.param([OFF, SHORT, ON], False, id="turned on too late"),
        pytest.param([OFF], False, id="turned off in time"),
        pytest.param([OFF, SHORT, UNSET], False, id="unset too late", marks=pytest.mark.slow),
        pytest.param([OFF, "nd.ones(2)", ON], True, id="turned on in time", marks=pytest.mark.slow),
        pytest.param([OFF, IN_A_GRAPH, ON], False, id="read in a graph", marks=pytest.mark.slow),
    ],
)
def test_the_verdict_follows_what_the_job_computes(job, lines, is_right):
    ran = job("1.9.1", "\n".join([*lines, LONG]), "--on-error", "warn")
    assert (ran.stdout == "1.0\n") == is_right
    assert (ran.ids, ran.report["complete"]) == ([] if is_right else ["precision.accumulation"], True)


def test_a_setting_is_verified_as_a_cure_for_a_job_that_starts_with_it(job):
    # A norm of float16 is summed in float16 unless this is set.
    code = f"{SHORT}\n{OFF}\nnd.norm(nd.ones((300_000,), dtype='float16'))"
    remedies = job("1.9.1", code).finding("precision.accumulation")["remedies"]
    assert any(each["verified"] and "MXNET_SAFE_ACCUMULATION=1" in str(each) for each in remedies)


@pytest.mark.slow
def test_a_setting_that_the_script_overrides_is_no_cure(job):
    code = "os.environ['MXNET_SAFE_ACCUMULATION'] = '0'\nnd.norm(nd.ones((300_000,), dtype='float16'))"
    remedies = job("1.9.1", code).finding("precision.accumulation")["remedies"]
    assert not any(each["verified"] and "MXNET_SAFE_ACCUMULATION=1" in str(each) for each in remedies)


@pytest.mark.parametrize(
    ("first", "second", "printed"),
    [([SHORT], [OFF], "1.0\nclear\n"), ([OFF, SHORT], [ON], "1.5\nerrors\n")],
)
@pytest.mark.slow
def test_what_one_guarded_block_has_read_holds_in_the_next(
    mxnet, script, tool_path, monkeypatch, first, second, printed
):
    monkeypatch.setenv("PYTHONPATH", tool_path)
    code = "import os, lt_doctor\nfrom mxnet import nd\n"
    for lines in (first, [*second, LONG]):
        code += "with lt_doctor.guard('warn') as guard:\n" + textwrap.indent("\n".join(lines), "    ") + "\n"
    command = [mxnet("1.9.1"), script(code + "print(guard.report.verdict)")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == printed, done.stderr


def test_a_call_that_was_stopped_has_read_no_setting():
    history = SettingsHistory({})
    stopped, retried = {"settings": {}}, {"settings": {"MXNET_MKLDNN_ENABLED": "0"}}
    history.record(stopped, lambda: [Call("softmax")])
    assert history.replay(stopped).calls == ()
    assert [each.call.operator for each in history.replay(retried).calls] == ["softmax"]
    history.forget(stopped)
    assert history.replay(retried).calls == ()
