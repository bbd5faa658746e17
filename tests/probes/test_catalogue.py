"""Every control, and a sample of the giant cases."""

import json
import subprocess
import sys

import pytest

from lt_doctor.engine import cost, plan
from lt_doctor.engine.lanes import ALLOWANCE
from lt_doctor.engine.options import RunOptions
from lt_doctor.engine.pool import WorkerPool
from lt_doctor.engine.sequence import examine
from lt_doctor.engine.trial import Trial
from lt_doctor.patient.locate import Patient
from lt_doctor.patient.process import Worker
from lt_doctor.units import MIB
from lt_doctor.worker.operators.catalogue import PROBES
from lt_doctor.worker.operators.families import convolutions, images, indexing, joining, layout
from lt_doctor.worker.spec.cure import Setting
from lt_doctor.worker.spec.oracle import solve, solve_control
from lt_doctor.worker.spec.probe import ClosedForm, Rehearsed, Scenario, Schedule

from ..marks import slow

WHEELS = ("1.9.1", "2.0.0b1")


def test_the_table_is_large_and_imports_without_numpy():
    assert len({probe.subject for probe in PROBES.values()}) >= 280
    code = (
        "import sys; sys.modules.update(numpy=None, mxnet=None); import lt_doctor.worker.operators.catalogue"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("probe_id", "name"),
    [
        ("concat.axis", "Concat"),
        ("flip.axis", "reverse"),
        ("plus_scalar.axis", "_plus_scalar"),
        ("dot.np_axis", "_npi_dot"),
    ],
)
def test_a_probe_has_the_name_by_which_a_preflight_finds_it_in_a_graph(probe_id, name):
    assert PROBES[probe_id].call.operator == name


def test_every_operator_that_is_listed_is_one_that_a_wheel_registers(cli, mxnet):
    code = "from mxnet import base; import ctypes as c; n, names = c.c_uint(), c.POINTER(c.c_char_p)()\n"
    code += (
        "base._LIB.MXListAllOpNames(c.byref(n), c.byref(names)); print(b' '.join(names[:n.value]).decode())"
    )
    old, new = (set(subprocess.check_output([mxnet(v), "-c", code], text=True).split()) for v in WHEELS)
    listed = {
        probe["id"]: probe["operators"] for probe in json.loads(cli("list", "--format=json").stdout)["probes"]
    }
    assert {name for names in listed.values() for name in names} - old - new == set()
    without = {PROBES[name].subject for name, names in listed.items() if not names}
    assert without == {"allocator", "load", "numpy_copy", "save", "split_and_load"}


def test_an_output_that_cannot_be_poisoned_is_not_right_as_fresh_memory_or_as_the_control_left_it():
    unpoisoned = [
        p for p in PROBES.values() if isinstance(p.check, ClosedForm) and not p.call.spelling.takes_out
    ]
    blank, stale = [], set()
    for probe in unpoisoned:
        target, control = solve(probe, probe.size).targets["y"], solve_control(probe).targets["y"]
        blank += [probe.id] * (not any(target.miss(right, 0) for _, right in target.expected))
        stale |= {probe.subject} if control.expected == target.expected else set()
    assert (blank, stale) == ([], {"constraint_check"})  # which can only return true, or raise


def test_every_probe_reports_the_size_that_it_is_about():
    """Even one whose arrays are all small, such as unravel_index."""
    operators = [probe for probe in PROBES.values() if not isinstance(probe.check, Scenario)]
    assert [probe.id for probe in operators if cost.of(probe).elements < probe.size * 0.99] == []


def test_each_family_of_mxnets_own_large_tensor_suites_is_there():
    listed = {name for probe in PROBES.values() for name in probe.operators}
    some = "RNN _linalg_potrf _random_gamma _npi_weibull _npi_tril _contrib_interleaved_matmul_selfatt_qk"
    assert {*some.split()} <= listed and len(listed) >= 330


def test_every_giant_operator_also_runs_just_under_the_limit_and_only_on_a_32_bit_build():
    under = [probe for probe in PROBES.values() if probe.case == "under_limit"]
    assert [probe.id for probe in under if not 0.99 * 2**31 < cost.of(probe).elements < 2**31 - 1] == []
    giants = {
        probe.call.operator for probe in PROBES.values() if probe.case in ("elements", "axis", "output")
    }
    assert giants - {probe.call.operator for probe in under} == set()
    assert "under_limit" not in {probe.case for probe in plan.select("full", (), (), int64=True)}
    assert {probe.id for probe in under} <= {probe.id for probe in plan.select("full", (), (), int64=False)}


def probes_of(*families):
    return [probe for family in families for entry in family.OPERATORS for probe in entry.probes()]


def test_a_spatial_operator_has_a_long_axis_and_one_that_moves_data_has_2_to_the_32_elements():
    for subject in {probe.subject for probe in probes_of(convolutions, images)}:
        probe = PROBES[f"{subject}.axis"]
        assert max(max(tensor.shape) for tensor in probe.arrays.at(probe.size).values()) > 2**31, subject
    for probe in probes_of(layout, joining, indexing):
        if probe.case == "elements" and not probe.trained:
            assert cost.of(PROBES[f"{probe.id}_4g"]).elements > 2**32, probe.id


def distinct_controls(rehearsed):
    """A case that was made by rule has the control of the one that it was made from."""
    made = ("under_limit", "elements_4g")
    return [
        probe
        for probe in PROBES.values()
        if isinstance(probe.check, Rehearsed) == rehearsed and probe.case not in made
    ]


@pytest.mark.parametrize(("version", "most_absent"), [slow("1.9.1", 8), ("2.0.0b1", 2)])
def test_every_control_with_a_formula_passes_in_real_and_in_folded_memory(mxnet, version, most_absent):
    answers = {}
    with Worker(Patient(mxnet(version))) as worker:
        for probe in distinct_controls(rehearsed=False):
            cures = [index for index, cure in enumerate(probe.cures) if not isinstance(cure, Setting)]
            for cure, folded in [(None, False), (None, True), *((index, True) for index in cures)]:
                case = solve_control(probe, None if cure is None else probe.cures[cure])
                request = {"case": case, "folded": folded, "gpu": None, "is_control": True}
                reply = worker.ask("mxnet.closed_form.run", request, timeout=120)
                assert reply.status == "returned", (probe.id, cure, reply.error)
                answers[probe.id, cure, folded] = reply.value
    absent = {probe_id for (probe_id, cure, _), said in answers.items() if "absent" in said and cure is None}
    assert {case: said for case, said in answers.items() if said and "absent" not in said} == {}
    assert len(absent) <= most_absent, absent


@pytest.mark.parametrize(("version", "most_absent"), [("1.9.1", 16), ("2.0.0b1", 0)])
def test_every_rehearsed_control_passes(mxnet, version, most_absent):
    patient = Patient(mxnet(version))
    with WorkerPool(patient, RunOptions(), {}, ALLOWANCE) as pool:
        # A probe that is slow at its own size would start a new worker.
        quick = (each._replace(schedule=Schedule()) for each in distinct_controls(rehearsed=True))
        trials = (Trial(each, min(each.control_size, each.size)) for each in quick)
        controls = {trial.probe.id: examine(pool, trial) for trial in trials}
    results = {name: result for name, result in controls.items() if result.skip_reason != "not_applicable"}
    assert {name: result.detail for name, result in results.items() if result.outcome != "passed"} == {}
    assert len(controls) - len(results) <= most_absent, controls.keys() - results.keys()


@pytest.mark.parametrize(
    ("version", "probe_id", "size", "outcome", "cure"),
    [
        ("1.9.1", "batch_norm.training", 2**26, "wrong_result", "float64"),
        ("1.9.1", "embedding.precision", None, "wrong_result", "integer dtype"),
        slow("1.9.1", "instance_norm.long_sum", None, "wrong_result", "Normalise with"),
        slow("1.9.1", "softmax_activation.long_sum", None, "wrong_result", "nd.softmax"),
    ],
)
def test_a_fault_is_found_and_its_cure_proven(probe, version, probe_id, size, outcome, cure):
    result = probe(version, probe_id, size, cures=True)
    assert (result.outcome, result.memory) == (outcome, "folded")
    assert [remedy.verified for remedy in result.cures if cure in remedy.text] == [True]


@pytest.mark.parametrize(
    ("probe_id", "outcome"),
    [
        ("take.axis_inner", "crashed"),
        ("gather_nd.elements_4g", "passed"),
        slow("copyto.elements_4g", "passed"),
        slow("relu.axis_backward", "passed"),
        ("degrees.elements", "passed"),
    ],
)
def test_a_sample_of_giants_on_the_int64_build(probe, probe_id, outcome):
    assert probe("2.0.0b1", probe_id).outcome == outcome


@pytest.mark.slow
def test_a_32_bit_build_learns_its_refusal_once_and_still_runs_what_escapes_the_guard(cli, mxnet):
    chosen = [f"--only={glob}" for glob in ("abs.*", "sum.[ea]*", "dot.output")]
    report = json.loads(
        cli("check", "--level=full", "--format=json", "--python", mxnet("1.9.1"), *chosen).stdout
    )
    outcomes = {probe["id"]: probe["skip_reason"] or probe["outcome"] for probe in report["probes"]}
    assert outcomes.pop("abs.elements") == "refused" and outcomes.pop("dot.output") != "same_limit"
    assert outcomes.pop("abs.under_limit") == "passed"
    assert set(outcomes.values()) == {"same_limit"} and report["complete"]
    assert [finding["id"] for finding in report["findings"]].count("build.int32-sizes") == 1


def test_a_workspace_that_wraps_just_under_the_limit_is_no_lack_of_memory(cli, mxnet):
    """std is rehearsed. tensordot has a formula, and its function takes other arguments than its operator."""
    an_element = {"topk.under_limit": 12, "std.under_limit": 4, "tensordot.under_limit": 4}
    only = [f"--only={name}" for name in an_element]
    report = json.loads(cli("check", *only, "--format=json", "--python", mxnet("1.9.1")).stdout)
    wrapped = {finding["subject"] for finding in report["findings"] if finding["id"] == "size.workspace"}
    assert report["complete"] and wrapped == {"topk", "std", "tensordot"}
    assert {it["id"]: round(it["workspace_bytes"] / it["elements"]) for it in report["probes"]} == an_element


def test_a_workspace_that_wraps_is_no_lack_of_memory_in_real_memory_either(probe):
    result = probe("1.9.1", "topk.workspace", real_memory=True)
    assert (result.outcome, result.memory) == ("raised", "real")
    assert round(result.workspace_bytes / result.elements) == 12


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size"),
    [("roll.under_limit", 2**28 + 2**22), ("random_uniform.np_elements", None)],
    ids=["under its older name", "past the limit"],
)
def test_a_workspace_that_wraps_is_weighed(probe, name, size):
    result = probe("1.9.1", name, size)
    assert result.outcome == "raised" and result.workspace_bytes > 2**31


@pytest.mark.slow
def test_a_reference_that_outgrows_its_memory_is_a_skip_that_more_memory_would_settle(cli, mxnet):
    call = "--call", "BatchNorm()", "--input", "64x2x512x512", "--train"
    done = cli("probe", *call, "--max-memory", "425M", "--python", mxnet("1.9.1"), "--format", "json")
    (result,) = json.loads(done.stdout)["probes"]
    assert (result["skip_reason"], result["needs_bytes"] > 425 * MIB) == ("memory", True)
    assert "or more" in result["detail"]  # it was tried, and not only estimated
