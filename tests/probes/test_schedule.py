"""The order of a run, and the forward passes that a backward pass settles."""

import sys

import pytest

from lt_doctor.engine import plan, pool, schedule
from lt_doctor.engine.box_lock import BoxLock
from lt_doctor.engine.lanes import Lanes
from lt_doctor.engine.options import Policy, RunOptions
from lt_doctor.engine.session import Session
from lt_doctor.engine.stock_wheels import StockRun
from lt_doctor.engine.trial import Trial
from lt_doctor.patient.locate import Patient
from lt_doctor.units import GIB, MIB
from lt_doctor.worker.operators.catalogue import PROBES

from ..marks import slow


def tasks(*ids):
    return schedule.tasks([Trial(PROBES[probe_id], PROBES[probe_id].size) for probe_id in ids])


def in_order(ids, reference):
    facts = {"mxnet": {"features": {"INT64_TENSOR_SIZE": True}}}
    return [task.trial.probe.id for task in schedule.by_promise(tasks(*reversed(ids)), facts, reference)]


def box(threads=16, quota=None, usable_gib=64):
    return {"cpu": {"threads": threads, "quota": quota}, "memory": {"usable_bytes": int(usable_gib * GIB)}}


def test_what_is_cheap_and_likely_to_fail_comes_first():
    ids = ["argmax.precision", "abs.axis", "abs.elements", "instance_norm.elements"]
    assert in_order(ids, StockRun(None)) == ids


def test_what_fails_on_the_stock_wheel_comes_before_what_is_unknown_and_what_passes_there_comes_last():
    ids = ["batch_norm.training", "abs.axis", "numpy_copy.allocation"]
    reference = StockRun("2.0.0b1")
    reference.saved["probes"].pop("abs.axis", None)
    assert in_order(ids, reference) == ids


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux folds")
@pytest.mark.parametrize(
    ("facts", "options", "lanes"),
    [
        (box(threads=2), {}, 2),
        (box(threads=1), {}, 1),
        (box(), {}, 7),
        (box(quota=3.5), {}, 3),
        (box(quota=0.5), {}, 1),
        (box(usable_gib=0.7), {}, 1),
        (box(), {"max_memory": 16 * GIB}, 16),
        (box(), {"real_memory": True}, 1),
        (box(), {"gpu": 0}, 1),
    ],
)
def test_lanes_are_as_many_as_the_cores_the_quota_and_the_memory_allow(facts, options, lanes):
    pool_bytes = schedule.pool_bytes(facts, RunOptions(**options), 2 * GIB)
    assert schedule.lane_count(facts, pool_bytes, len(PROBES)) == lanes


def test_every_probe_is_handed_out_once_and_the_shares_never_exceed_the_pool():
    queue, running, done = schedule.TaskQueue(tasks(*PROBES), 7, 2 * GIB), [], []
    while queue.waiting:
        running += iter(queue.take, None)
        assert sum(map(queue.share_bytes, running)) <= 2 * GIB
        done.append(running.pop(0))
        queue.give_back(done[-1])
    handed = (*done, *running, *queue.for_later)
    trials = [trial for task in handed for trial in (task.trial, task.included) if trial]
    assert sorted(trial.probe.id for trial in trials) == sorted(PROBES)


def test_a_probe_that_outgrows_its_share_keeps_its_turn_once_and_then_waits_to_run_alone():
    queue = schedule.TaskQueue(tasks("softmax.float16", "abs.axis"), 2, 3 * GIB, runs_to_the_end=False)
    tries = []
    for _ in range(2):
        task = queue.take()
        tries.append((task.trial.probe.id, queue.share_bytes(task)))
        queue.outgrown(task)
        queue.give_back(task)
    assert tries == [("softmax.float16", GIB), ("softmax.float16", 2 * GIB)]
    assert [task.trial.probe.id for task in (*queue.waiting, *queue.for_later)] == [
        "abs.axis",
        "softmax.float16",
    ]


@pytest.mark.parametrize(
    ("to_the_end", "first"), [(True, "batch_norm.training"), (False, "argmax.precision")]
)
def test_a_long_probe_starts_early_unless_time_may_run_out(to_the_end, first):
    queue = schedule.TaskQueue(
        tasks("argmax.precision", "batch_norm.training"), 2, GIB, runs_to_the_end=to_the_end
    )
    assert queue.take().trial.probe.id == first


def test_probes_that_cannot_run_beside_each_other_start_early_like_one_long_probe():
    wide = ["numpy_copy.allocation", "allocator.release", "batch_norm.long_sum"]
    queue = schedule.TaskQueue(tasks("argmax.precision", "broadcast_add.output", *wide), 2, 768 * MIB)
    assert [task.trial.probe.id for task in iter(queue.take, None)] == [wide[-1], "broadcast_add.output"]


def test_the_two_longest_probes_of_the_standard_level_start_together():
    standard = [probe.id for probe in plan.select("standard", (), (), int64=False)]
    queue = schedule.TaskQueue(tasks(*standard), 2, GIB - schedule.RESERVED_BYTES)
    assert {task.trial.probe.id for task in iter(queue.take, None)} == {
        "batch_norm.training",
        "batch_norm.long_sum",
    }


def outcomes(python, ids, facts, policy):
    trials = [Trial(PROBES[probe_id], 2**22) for probe_id in ids]
    run = Lanes(Patient(python), trials, RunOptions(), facts, policy, BoxLock(0, print))
    run.run()
    return [result.outcome for _, result in run.measured]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux folds")
def test_a_probe_that_outgrows_its_lane_gets_the_verdict_that_it_would_get_alone(mxnet, put_fault):
    put_fault("nd.sqrt", "(kept.append(numpy.ones(200 * 2**20, 'uint8')), time.sleep(0.5), real(*a, **k))[2]")
    ids = [f"{name}.{case}" for name in ("abs", "exp") for case in ("axis", "elements")]
    ids += ["sqrt.axis", "sum.axis"]
    assert outcomes(mxnet("1.9.1"), ids, box(threads=2), Policy(budget_bytes=GIB)) == ["passed"] * 6


def test_the_next_worker_is_started_beforehand_and_none_is_left_behind(mxnet, monkeypatch):
    events = []

    class Watched(pool.Worker):
        def __init__(self, *arguments):
            events.append("start")
            super().__init__(*arguments)

        def close(self):
            events.append("end")
            super().close()

    monkeypatch.setattr(pool, "Worker", Watched)
    ids = ["numpy_copy.allocation", "batch_norm.allocation"]  # each needs a fresh worker
    assert outcomes(mxnet("1.9.1"), ids, box(threads=2), Policy()) == ["passed"] * 2
    assert events == ["start", "start", "end", "end"]


@pytest.mark.parametrize(
    ("target", "fault", "forward", "backward"),
    [
        (None, None, "passed", "passed"),
        slow("nd.NDArray.backward", "os.abort()", "passed", "crashed"),
        slow("nd.pad", "real(a[0] * 2, **k)", "wrong_result", "wrong_result"),
    ],
)
def test_a_forward_pass_has_a_run_of_its_own_unless_the_backward_pass_is_right(
    mxnet, put_fault, target, fault, forward, backward
):
    if target:
        put_fault(target, fault)
    probes = [PROBES["pad.axis"], PROBES["pad.axis_backward"]]
    session = Session(Patient(mxnet("1.9.1")), RunOptions())
    session.run([Trial(probe, 2**22) for probe in probes], Policy(cures="none"))
    results = session.report("check").probes
    assert [result.outcome for result in results] == [forward, backward]
    assert ("pad.axis_backward" in results[0].detail) == (backward == "passed")
