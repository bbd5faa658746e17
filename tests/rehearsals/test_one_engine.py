"""A call gets the same finding, whichever command meets it."""

import json

import pytest

from lt_doctor.engine import plan
from lt_doctor.report import ProbeResult
from lt_doctor.rules.classifier import Symptom, cause_of

from ..marks import slow


@pytest.mark.parametrize(
    ("probe_id", "operator", "attributes", "shape", "dtype", "finding"),
    [
        ("softmax.float16", "softmax", {}, (1, 2**15), "float16", "precision.accumulation"),
        slow("argmax.precision", "argmax", {"axis": 1}, (1, 2**24 + 1024), "float32", "precision.index"),
        slow("topk.workspace", "topk", {}, (3 * 2**16, 1024), "float32", "size.workspace"),
    ],
)
def test_check_probe_preflight_and_run_agree(
    cli, mxnet, tmp_path, probe_id, operator, attributes, shape, dtype, finding
):
    python, keywords = mxnet("1.9.1"), ", ".join(f"{name}={value}" for name, value in attributes.items())
    node = {
        "op": operator,
        "name": "layer",
        "attrs": {k: str(v) for k, v in attributes.items()},
        "inputs": [[0, 0, 0]],
    }
    graph = {
        "nodes": [{"op": "null", "name": "data", "inputs": []}, node],
        "arg_nodes": [0],
        "heads": [[1, 0, 0]],
    }
    (tmp_path / "net-symbol.json").write_text(
        json.dumps({**graph, "attrs": {"mxnet_version": ["int", 10901]}})
    )
    tensor = f"{'x'.join(map(str, shape))}:{dtype}"
    job = f"from mxnet import nd; nd.{operator}(nd.ones({shape}, dtype='{dtype}'), {keywords}).asnumpy()"
    commands = [
        ("check", "--python", python, "--only", probe_id),
        ("probe", "--python", python, "--call", f"{operator}({keywords})", "--input", tensor),
        ("preflight", "--python", python, "--model", "net-symbol.json", "--input", f"data={tensor}"),
        ("run", "--", python, "-c", job),
    ]
    found = []
    for name, *arguments in commands:
        done = cli(
            name, "--output", f"{name}.json", *arguments, cwd=tmp_path, env={"XDG_CACHE_HOME": str(tmp_path)}
        )
        assert (tmp_path / f"{name}.json").exists(), done.stderr
        findings = json.loads((tmp_path / f"{name}.json").read_text())["findings"]
        found.append([(each["id"], each["subject"]) for each in findings if each["probes"]])
    assert found == [[(finding, operator)]] * len(commands)


@pytest.mark.parametrize("symptom", [Symptom.UNKNOWN, Symptom.OTHER], ids=["closed form", "rehearsal"])
def test_a_wrong_value_past_2_to_the_31_has_one_cause(symptom):
    result = ProbeResult("dot.axis", "wrong_result", "expected 3, got 2", elements=2**31 + 1)
    facts = {"mxnet": {"features": {"INT64_TENSOR_SIZE": True}}}
    assert cause_of(plan.find("dot.axis"), result, facts, symptom) == "size.overflow"
