"""Running a call on made-up data, and setting its result against a reference."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

from ..patient.process import Reply
from ..rules.classifier import Symptom
from ..units import INT32_MAX_ELEMENTS
from ..worker.operators import domains
from ..worker.spec.call import Call
from ..worker.spec.cure import Cast
from ..worker.spec.rehearsal import IN_THE_CALL, Judged, Manner, Reference, Workspace
from ..worker.spec.tensor import DTYPES, element_count
from . import controls, verdicts
from .pool import UNLIMITED, WorkerPool
from .trial import Depth, Observation, Trial
from .verdicts import Verdict

_MANNERS: dict[Depth, Manner] = {Depth.TINY: "tiny", Depth.OWN_SHAPE: "own_shape"}
_CONTROL_ELEMENTS = 2**24  # a call that cannot be shrunk is its own control up to here


class _DisturbedError(Exception):
    """A control's worker was ended or held up from outside, so its reply, the argument, is no evidence."""


def observe(pool: WorkerPool, trial: Trial) -> Observation:
    """Run it. A probe's control comes first, while a user's call needs one only if it fails."""
    if trial.is_users_call:
        return _run(pool, trial, trial.probe.call)
    if unusable := controls.without_a_worker(pool, trial):
        return Observation(unusable)
    if (call := call_of(pool, trial)) is None:
        absent = f"this MXNet has no {trial.probe.call.operator}"
        return Observation(trial.result("skipped", absent, "not_applicable"))
    small = trial.probe.call_at(min(trial.probe.control_size, trial.probe.size))._replace(
        operator=call.operator
    )
    control = _run(pool, replace(trial, cure=None), small).result
    folded = pool.can_fold and pool.options.gpu is None
    unusable = controls.unless_passed(trial, Verdict(control.outcome, control.detail, control.skip_reason))
    if unusable := unusable or controls.too_large(pool, trial, folded, pool.room_bytes(folded=folded)):
        return Observation(unusable, is_suspect=unusable.outcome == "broken")
    seen = _run(pool, trial, call)
    if trial.probe.case == "workspace" and (seen.result.needs_bytes or 0) > INT32_MAX_ELEMENTS:
        detail = f"the size of its workspace does not wrap: it {seen.result.detail}"
        return Observation(trial.result("skipped", detail, "not_applicable"))
    return seen


def call_of(pool: WorkerPool, trial: Trial) -> Call | None:
    """Return the trial's call, under the name that this MXNet has for its operator, if it has one."""
    if trial.is_users_call:
        return trial.probe.call
    known = pool.ask("rehearsal.requests.first_known", {"names": trial.probe.operators}).value
    return (
        None
        if known == ""
        else trial.probe.call_at(trial.size)._replace(operator=known or trial.probe.call.operator)
    )


def weigh_workspace(pool: WorkerPool, trial: Trial) -> Workspace | None:
    weighed: Workspace | None = pool.ask("workspace.weigh_shrunk", {"call": call_of(pool, trial)}).value
    return weighed


def with_its_control(pool: WorkerPool, trial: Trial, failed: Observation) -> Observation:
    """Return a user's call that raised or crashed, once a tiny one has shown whose fault that is."""
    call, result = trial.probe.call, failed.result
    small, largest = (
        pool.ask(f"rehearsal.requests.{name}", {"call": call}) for name in ("control", "largest")
    )
    if small.status != "returned" or largest.status != "returned":
        return Observation(replace(result, outcome="broken", detail=f"it has no control: {result.detail}"))
    control = cast(Call, small.value)
    result = replace(result, shape=largest.value.shape, elements=largest.value.elements)
    try:
        if [tensor.shape for tensor in control.inputs] == [tensor.shape for tensor in call.inputs]:
            is_of_its_size = largest.value.elements > _CONTROL_ELEMENTS
        else:
            is_of_its_size = _runs(pool, control) or result.outcome == "out_of_memory"
        if is_of_its_size:
            return Observation(result)
        others = (_in_float32(control), control._replace(train=False))
        if domains.takes_any_numbers(control) or any(
            other != control and _runs(pool, other) for other in others
        ):
            return Observation(
                result if result.is_fault else replace(result, outcome="raised"), Symptom.REFUSED_AT_ANY_SIZE
            )
    except _DisturbedError as disturbed:
        return Observation(trial.result(*verdicts.verdict(disturbed.args[0])))
    return Observation(replace(result, outcome="broken", detail=f"the control failed too: {result.detail}"))


def _run(pool: WorkerPool, trial: Trial, call: Call) -> Observation:
    """Ask again, in other memory or with another reference, for as long as those are what fails."""
    avoid: list[Reference] = []
    elements = max((tensor.elements for tensor in call.inputs), default=2**31)
    fold, real_output_bytes = pool.can_fold, pool.allowance.real_output_bytes
    if trial.is_users_call:  # a probe's outcome must not depend on its lane's share of memory
        real_output_bytes = min(real_output_bytes, pool.room_bytes() // 4)
    if isinstance(trial.cure, Cast):  # its arrays, and those of its reference, are twice as large
        real_output_bytes = 0
    pool.unfolded_bytes, outgrown = 0, None
    while True:
        request = {
            "call": call,
            "gpu": pool.options.gpu,
            "fold": fold,
            "real_output_bytes": real_output_bytes,
            "avoid": avoid,
            "manner": _MANNERS.get(trial.depth, "full") if trial.is_users_call else "once",
            "saved": trial.saved,
            "cure": trial.cure,
        }
        room_bytes = pool.room_bytes(
            folded=pool.can_fold and (trial.is_users_call or pool.options.gpu is None)
        )
        reply = pool.ask("rehearsal.requests.rehearse", request, elements=elements, cap_bytes=room_bytes)
        said: Judged = reply.value if reply.status == "returned" else {}
        where = reply.notes.get("where")
        if fold and "unjudged" in said and said.get("folded"):
            # First only the outputs become real, and then the inputs too.
            fold, real_output_bytes = real_output_bytes < UNLIMITED, UNLIMITED
            # An output, its copy in order where oneDNN has laid it out otherwise, and in training a gradient.
            item_bytes = DTYPES[domains.data_dtype(call)].item_bytes
            pool.unfolded_bytes = (2 + call.train) * element_count(said["largest"]) * item_bytes
        elif reply.status in ("died", "over_cap") and where not in (None, IN_THE_CALL, *avoid):
            avoid.append(cast(Reference, where))
            outgrown = reply if reply.status == "over_cap" else outgrown
        elif lacking := (reply if reply.status == "over_cap" else outgrown if "unjudged" in said else None):
            needs_bytes = max(lacking.peak_bytes, verdicts.hidden_bytes(lacking))
            return Observation(trial.lacks_memory(needs_bytes, room_bytes, "or more"))
        elif "mismatch" in said:
            return _mismatched(pool, trial, call, said["mismatch"])
        else:
            return _observation(trial, reply, said)


def _observation(trial: Trial, reply: Reply, said: Judged) -> Observation:
    if "rejected" in said:
        return Observation(trial.result("raised", said["rejected"]), Symptom.REFUSED_AT_ANY_SIZE)
    if unjudged := said.get("absent") or said.get("unjudged"):
        return Observation(trial.result("broken", unjudged))
    verdict = verdicts.verdict(reply)
    has_failed = reply.status in ("raised", "died") and reply.notes.get("where") == IN_THE_CALL
    if reply.status != "returned" and not (has_failed or verdict.is_open):
        return Observation(trial.result("broken", f"the rehearsal failed outside the call: {verdict.detail}"))
    error = said.get("error", float("inf"))  # JSON has no infinity
    result = replace(
        trial.result(*verdict),
        memory="folded" if said.get("folded", reply.notes.get("tile_bytes")) else "real",
        seconds=round(reply.seconds, 2),
        peak_bytes=reply.peak_bytes or None,
        workspace_bytes=said.get("workspace_bytes"),
        relative_error=float(f"{error:.3g}") if error < 1e100 else None,
        reference=("numpy" if said.get("by_numpy") else "mxnet") if trial.is_users_call and said else None,
    )
    if trial.is_users_call and "largest" in said:
        result = replace(result, shape=tuple(said["largest"]), elements=element_count(said["largest"]))
    if verdict.outcome == "passed" and "surplus" in said:
        return Observation(replace(result, detail=said["surplus"]), Symptom.MISFIT_PARAMETER)
    if verdict.outcome == "passed" and "wraps" in said and trial.is_users_call:
        return Observation(replace(result, outcome="wrong_result", detail=said["wraps"]), Symptom.WRAPPED_SUM)
    if verdict.outcome == "passed" and (doubt := said.get("changed_scalar") or said.get("undecided")):
        return Observation(replace(result, detail=doubt), Symptom.WRONG_AT_ANY_SIZE)
    if verdict.outcome == "passed":
        return Observation(replace(result, detail=f"right against {said['detail']}"))
    if "wrong" not in said:
        return Observation(result, is_suspect=has_failed)
    # Past 2^31 elements, a wrong value may be one that was written out of bounds.
    is_suspect = not trial.is_users_call and trial.needs.is_giant
    return Observation(result, _symptom(said), is_suspect)


def _symptom(said: Judged) -> Symptom:
    if said.get("symptom") == "index":
        return Symptom.ROUNDED_INDEX
    if said.get("symptom") == "shortened":
        return Symptom.SHORTENED_SUM
    if said.get("by_numpy"):
        return Symptom.LONG_SUM if said.get("sums") else Symptom.WRONG_AT_ANY_SIZE
    if said.get("at_any_size"):
        return Symptom.WRONG_AT_ANY_SIZE
    return Symptom.LONG_SUM if said.get("symptom") == "value" and said.get("sums") else Symptom.OTHER


def _mismatched(pool: WorkerPool, trial: Trial, call: Call, mismatch: str) -> Observation:
    """Return how a call ends whose parameters do not fit. It is a fault anyway, and may damage the heap."""
    reply = pool.ask("rehearsal.requests.attempt", {"call": call, "gpu": pool.options.gpu})
    pool.retire()
    if reply.was_disturbed:
        return Observation(trial.result(*verdicts.verdict(reply)))
    verdict = verdicts.verdict(reply) if reply.status in ("died", "raised") else None
    is_read_past = verdict is None or verdict.outcome == "crashed"
    symptom = (
        Symptom.EMPTY_INPUT
        if is_read_past and not all(each.elements for each in call.inputs)
        else Symptom.MISFIT_PARAMETER
    )
    if verdict is None or verdict.is_open:
        return Observation(trial.result("wrong_result", mismatch), symptom)
    return Observation(trial.result(verdict.outcome, f"{mismatch}: {verdict.detail}"), symptom)


def _runs(pool: WorkerPool, control: Call) -> bool:
    reply = pool.ask("rehearsal.requests.attempt", {"call": control, "gpu": pool.options.gpu})
    if reply.was_disturbed:
        raise _DisturbedError(reply)
    return reply.status == "returned"


def _in_float32(call: Call) -> Call:
    inputs = tuple(tensor._replace(dtype="float32", storage="default") for tensor in call.inputs)
    attributes = {key: "float32" if key == "dtype" else value for key, value in call.attributes.items()}
    return call._replace(inputs=inputs, attributes=attributes)
