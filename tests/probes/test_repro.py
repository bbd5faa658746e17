import ast
import subprocess

import pytest

from lt_doctor.engine.repro import script
from lt_doctor.worker.operators.catalogue import PROBES
from lt_doctor.worker.spec.probe import Rehearsed


def test_every_probe_has_a_short_script_that_needs_only_numpy_and_mxnet():
    for probe_id in (name for name, probe in PROBES.items() if not isinstance(probe.check, Rehearsed)):
        text = script(PROBES[probe_id])
        nodes = list(ast.walk(ast.parse(text, feature_version=(3, 6))))
        imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        imported |= {node.names[0].name for node in nodes if isinstance(node, ast.Import)}
        assert imported <= {"mxnet", "numpy", "os", "shutil", "sys", "tempfile"}
        assert "of memory" in text and text.isascii() and text.count("\n") < 120, probe_id


@pytest.mark.parametrize(
    ("version", "probe_id", "size", "has_fault"),
    [
        ("1.9.1", "argmax.precision", None, True),
        ("1.9.1", "argmax.precision", 2**20, False),
        ("1.9.1", "batch_norm.training", 2**26, True),
        ("1.9.1", "batch_norm.training", 2**20, False),
        ("1.9.1", "batch_norm.params", None, True),
        ("1.9.1", "numpy_copy.elements", None, True),
        ("2.0.0b1", "batch_norm.params", None, False),
        ("2.0.0b1", "allocator.release", None, True),
        ("2.0.0b1", "dot.np_axis", 2**20, False),
        ("2.0.0b1", "to_csr.axis", 2**20, False),
    ],
)
def test_a_script_fails_just_where_the_fault_is(mxnet, version, probe_id, size, has_fault):
    done = subprocess.run(
        [mxnet(version), "-"], input=script(PROBES[probe_id], size), capture_output=True, text=True
    )
    assert (done.returncode != 0, "not here" not in done.stdout) == (has_fault, has_fault), done.stderr
    assert "NameError" not in done.stderr and "AttributeError" not in done.stderr


def test_the_docstring_gives_the_size_that_the_script_runs():
    probe = PROBES["batch_norm.training"]
    said = ast.get_docstring(ast.parse(script(probe, 2**20)))
    assert "(2, 524,288) float32" in said and "1,000,000,000" not in said
    assert "(2, 1,000,000,000) float32" in ast.get_docstring(ast.parse(script(probe)))


@pytest.mark.slow
def test_a_probe_without_a_formula_has_a_script_too(cli, mxnet, tmp_path):
    path = tmp_path / "repro.py"
    assert cli("probe", "softmax.float16", "--repro", path, "--python", mxnet("1.9.1")).returncode == 1
    done = subprocess.run([mxnet("1.9.1"), path], capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
