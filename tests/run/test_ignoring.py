"""A finding that is ignored at one place still counts at another, and a clear run says little."""

import subprocess
import textwrap

import pytest

from lt_doctor.commands.run.job_results import JobResults
from lt_doctor.errors import InputError
from lt_doctor.report import Finding, Measured, ProbeResult, Report
from lt_doctor.rules import ignoring

CAUSE = "precision.accumulation"
TWO_LINES = """
    x = nd.ones((8, 32000), dtype="float16")
    accepted = nd.softmax(x)
    print("went on", flush=True)
    unknown = nd.softmax(x)
    print("made")
"""
TWO_LAYERS = """
    data = mx.sym.var("data", dtype="float16")
    net = mx.sym.softmax(data, name="first") + mx.sym.softmax(data, name="second")
"""


def finding(*places, severity="error"):
    return Finding(CAUSE, severity, "measured", "softmax is wrong", "softmax", places=places)


@pytest.mark.parametrize(
    ("pattern", "is_ignored"),
    [
        ("", True),
        (":softmax", True),
        (":sum@train.py", False),
        (":softmax@src/train.py:16", True),
        ("@train.py:16", True),
        ("@train.py:1", False),
        ("@train.py:160", False),
        ("@./src/train.py", True),
        ("@rain.py", False),
        ("@other/train.py", False),
        ("@src/*.py", True),
        ("@dense0", True),
        ("@dense", False),
        ("@dense*", True),
    ],
)
def test_a_place_is_a_line_a_file_or_a_layer_and_may_be_a_glob(pattern, is_ignored):
    report = ignoring.set_aside(Report(findings=(finding("src/train.py:16, dense0"),)), [CAUSE + pattern])
    assert (len(report.ignored), len(report.findings)) == (is_ignored, not is_ignored)


@pytest.mark.parametrize("pattern", ["Lee, Ann/train (1).py", "Lee, Ann/*:16", "train (1).py:16", "dense0"])
def test_a_path_may_have_commas_and_brackets(pattern):
    report = Report(findings=(finding("Lee, Ann/train (1).py:16, dense0"),))
    assert ignoring.set_aside(report, [f"{CAUSE}@{pattern}"]).verdict == "clear"


def test_faults_of_values_are_ignored_in_a_file_with_brackets_in_its_name(run, mxnet, tmp_path):
    code = """
        import numpy
        from mxnet import nd
        nd.take(nd.arange(3), nd.array([7])).asnumpy()
        nd.take(nd.zeros(2**24 + 4), nd.array(numpy.array([2**24 + 1, 2**24 + 3]))).asnumpy()
        nd.log(nd.array([-1])).asnumpy()
    """
    (tmp_path / "train (1).py").write_text(textwrap.dedent(code))
    names = ["value.index", "precision.index", "value.non-finite"]
    ran = run(*(f"--ignore={name}@train (1).py" for name in names), "--", mxnet("1.9.1"), "train (1).py")
    ran.assert_clear()
    places = {(each["id"], place) for each in ran.report["ignored"] for place in each["places"]}
    assert places >= {(name, f"train (1).py:{line}") for line, name in enumerate(names, 4)}


def test_a_place_holds_from_any_folder_of_a_project(tmp_path):
    report = Report(findings=(finding("train.py:16"),))
    assert ignoring.set_aside(report, [f"{CAUSE}@{tmp_path.name}/train.py"]).verdict == "clear"


def test_a_finding_with_no_place_is_not_ignored_by_place():
    assert ignoring.set_aside(Report(findings=(finding(),)), [f"{CAUSE}@*"]).verdict == "errors"


@pytest.mark.parametrize("pattern", [f"{CAUSE}@", "no.such@train.py", "@train.py"])
def test_a_pattern_that_could_silence_nothing_is_refused(pattern):
    with pytest.raises(InputError, match=r"no place|no finding"):
        ignoring.parse([pattern])


def test_many_ignored_places_hide_no_other_and_lend_it_no_severity():
    patterns = [f"{CAUSE}@old.py"]
    results = JobResults(patterns)
    assert not any(results.add([finding()], f"old.py:{line}") for line in range(1, 50))
    assert results.add([finding(severity="warning")], "new.py:1")
    report = ignoring.set_aside(results.so_far(), patterns)
    assert (report.verdict, report.findings[0].places, len(report.ignored)) == ("warnings", ("new.py:1",), 1)


def test_passes_that_are_not_listed_are_still_counted_once():
    results = JobResults()
    for number in [*range(700)] * 2:
        results.add_probe(Measured(None, ProbeResult(f"call.sum.{number}", "passed")))
    report = results.so_far()
    assert len(report.probes) + report.workload["unlisted_passes"] == 700


def test_a_job_goes_past_an_ignored_line_and_is_stopped_at_the_next(job):
    ran = job("1.9.1", TWO_LINES, "--ignore", f"{CAUSE}@train.py:5")
    assert (ran.status, ran.stdout) == (1, "went on\n")
    assert ran.finding(CAUSE)["places"] == [ran.line("unknown")]
    assert ran.report["ignored"][0]["places"] == [ran.line("accepted")]


def test_a_layer_that_makes_the_same_call_as_an_ignored_one_still_counts(job):
    code = """
    block = gluon.SymbolBlock(net, data)
    block.hybridize()
    block(nd.ones((8, 32000), dtype="float16"))
    """
    ran = job("1.9.1", TWO_LAYERS + code, "--ignore", f"{CAUSE}@first")
    assert (ran.status, ran.finding(CAUSE)["places"]) == (1, [f"{ran.line('block(nd')}, second"])


def test_a_project_that_has_accepted_its_faults_gets_a_clear_report_of_four_lines(
    cli, script, mxnet, tmp_path
):
    (tmp_path / "pyproject.toml").write_text(f'[tool.lt-doctor]\nignore = ["{CAUSE}@train.py"]\n')
    code = "from mxnet import nd\n" + textwrap.dedent(TWO_LINES)
    done = cli("run", "--", mxnet("1.9.1"), script(code))
    lines = done.stderr[done.stderr.index("Clear") :].splitlines()
    assert (done.returncode, done.stdout, len(lines)) == (0, "went on\nmade\n", 4)
    assert "against NumPy" in lines[1] and CAUSE in lines[3]


@pytest.mark.slow
def test_the_functions_keep_places_apart_and_read_the_project(
    script, mxnet, tool_path, tmp_path, monkeypatch
):
    (tmp_path / "pyproject.toml").write_text(
        f'[tool.lt-doctor]\nignore = ["{CAUSE}@first"]\non-error = "warn"\n'
    )
    monkeypatch.setenv("PYTHONPATH", tool_path)
    code = f"""
    import lt_doctor, mxnet as mx
    {TWO_LAYERS}
    given = dict(model=net, inputs={{"data": ((8, 32000), "float16")}}, on_error="warn")
    print(*lt_doctor.preflight(**given).findings[0].places)
    print(lt_doctor.preflight(**given, ignore="{CAUSE}@sec*").verdict)
    with lt_doctor.guard(ignore="{CAUSE}@train.py:12") as guard:
        x = mx.nd.ones((8, 32000), dtype="float16")
        mx.nd.softmax(x)
        mx.nd.softmax(x)
    print(*guard.report.findings[0].places)
    """
    done = subprocess.run([mxnet("1.9.1"), script(code)], capture_output=True, text=True)
    assert done.stdout.split() == ["second", "clear", "train.py:13"], done.stderr
