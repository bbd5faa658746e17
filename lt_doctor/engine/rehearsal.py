"""From a call to its verdict: the run, the control of a failure, its cause, and its cures."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Mapping, NamedTuple, cast

from ..patient.process import Reply
from ..report import Facts, Outcome, ProbeResult, Remedy, SkipReason
from ..report.facts import feature, has_int64
from ..units import INT32_MAX_ELEMENTS, format_bytes
from ..worker.operators import domains, small
from ..worker.spec.call import Call
from ..worker.spec.probe import Cure
from ..worker.spec.rehearsal import IN_THE_CALL, Judged, Reference, Workspace
from ..worker.spec.tensor import DTYPES, Tensor, element_count
from . import naming, room, verdicts
from .cures import remedy
from .options import RunOptions
from .rehearsals import cures
from .rehearsals.bench import Bench

# A workspace is scaled up from a smaller call, so it is known only this well.
_WRAPS_FROM_BYTES = int(0.9 * 2**31)
# MXNet keeps four workspaces, and takes them in turn: a call that is run again would hold another.
_ONE_WORKSPACE = {"MXNET_CPU_TEMP_COPY": "1"}
_ALL_BYTES = 2**62
# Inputs that take any numbers. An operator with others may have refused our data.
_PLAIN_NAMES = {"x", "weight", "bias", "gamma", "beta", "rhs", "b", "B", "C", "moving_mean", "moving_var"}
_PLAIN_NAMES |= {
    "parameters",
    "state",
    "state_cell",
    "label",
    "x2",
    "data2",
    "grad",
    "mom",
    "like",
    "shape_like",
}


class Rehearsal(NamedTuple):
    result: ProbeResult
    cause: str | None = None  # the finding's id: of a fault, or of a warning about a call that passes


class _Run(NamedTuple):
    reply: Reply
    said: Judged

    @property
    def failed(self) -> bool:
        """Whether the call itself raised or crashed."""
        return self.reply.status in ("raised", "died") and self.reply.notes.get("where") == IN_THE_CALL


class _DisturbedError(Exception):
    """A control's worker was ended or held up from outside, so its reply, the argument, is no evidence."""


class Rehearser:
    def __init__(self, bench: Bench, options: RunOptions, facts: Facts) -> None:
        self._bench, self._options, self._facts = bench, options, facts

    def rehearse(
        self,
        call: Call,
        *,
        tiny: bool = False,
        environment: Mapping[str, str] | None = None,
        quick: bool = False,
        once: bool = False,
    ) -> Rehearsal:
        """`quick` asks only whether it passes: it seeks neither a control nor a cause.

        `once` takes one data set in place of all.
        """
        was_fresh = self._bench.is_fresh
        run = self._run(call, tiny=tiny, environment=environment, once=once)
        if run.failed and not (was_fresh or quick):  # an earlier call may have damaged the worker
            self._bench.retire()
            run = self._run(call, tiny=tiny, environment=environment, once=once)
        if "mismatch" in run.said:
            return self._mismatched(call, run.said["mismatch"])
        found = self._verdict(call, run)
        if run.failed and not quick:
            try:
                return self._explained(call, found)
            except _DisturbedError as disturbed:
                return Rehearsal(result_of(call, *verdicts.verdict(disturbed.args[0])))
        return found

    def cured(self, call: Call, found: Rehearsal) -> tuple[Remedy, ...]:
        """The cures that were not seen to fail. Each is verified by running its very text."""
        reply = self._bench.ask("requests.named", {"call": call})
        if reply.status != "returned" or found.cause is None:
            return ()
        named = cast(Call, reply.value)
        remedies: list[Remedy] = []
        for cure in cures.candidates(named, found.cause):
            is_moot = cure.needs is not None and not feature(self._facts, cure.needs)
            if is_moot or (cure.needs and any(each.verified for each in remedies)):
                continue
            code = cures.code(named, cure)
            if code and _own_bytes(call, cure, found.result.elements or 0) > self._bench.room_bytes() * 0.9:
                remedies.append(replace(remedy(cure), code=code))
                continue
            run = self._run(cures.as_tried(named, cure), environment=cure.environment, code=code)
            result = self._verdict(call, run).result
            if result.outcome == "passed":
                remedies.append(replace(remedy(cure, True), code=code))
            elif not (result.is_fault or run.failed or cure.environment):
                remedies.append(replace(remedy(cure), code=code))
        return tuple(remedies)

    def _run(
        self,
        call: Call,
        *,
        tiny: bool = False,
        environment: Mapping[str, str] | None = None,
        code: str | None = None,
        once: bool = False,
    ) -> _Run:
        avoid: list[Reference] = []
        elements = max((tensor.elements for tensor in call.inputs), default=2**31)
        if call.inputs and not tiny and elements >= small.MOST_ELEMENTS:
            environment = {**_ONE_WORKSPACE, **(environment or {})}
        fold, real_output_bytes = self._bench.can_fold, self._bench.real_output_bytes()
        self._bench.unfolded_bytes = 0
        while True:
            request = {
                "call": call,
                "gpu": self._options.gpu,
                "fold": fold,
                "real_output_bytes": real_output_bytes,
                "avoid": avoid,
                "tiny": tiny,
                "code": code,
                "once": once,
            }
            reply = self._bench.ask(
                "requests.rehearse",
                request,
                elements=elements,
                real=not self._bench.can_fold,
                environment=environment,
            )
            said: Judged = reply.value if reply.status == "returned" else {}
            where = reply.notes.get("where")
            if fold and "unjudged" in said and said["folded"]:
                # First only the outputs become real, and then the inputs too.
                fold, real_output_bytes = real_output_bytes < _ALL_BYTES, _ALL_BYTES
                self._bench.unfolded_bytes = _result_bytes(call, said["largest"])
            elif reply.status in ("died", "over_cap") and where not in (None, IN_THE_CALL, *avoid):
                avoid.append(cast(Reference, where))
            else:
                return _Run(reply, said)

    def _verdict(self, call: Call, run: _Run) -> Rehearsal:
        reply, said = run
        if "absent" in said or "rejected" in said:
            detail = said.get("absent") or said["rejected"]
            return Rehearsal(
                result_of(call, "broken" if "absent" in said else "raised", detail), "call.unsupported"
            )
        if "unjudged" in said:
            return Rehearsal(result_of(call, "broken", said["unjudged"]))
        if reply.status == "over_cap":
            return Rehearsal(self._lacks(call, reply))
        verdict = verdicts.verdict(reply)
        if reply.status != "returned" and not (run.failed or verdict.is_open):
            return Rehearsal(
                result_of(call, "broken", f"the rehearsal failed outside the call: {verdict.detail}")
            )
        result = replace(
            result_of(call, *verdict, shape=said.get("largest")),
            memory="folded" if said.get("folded", reply.notes.get("tile_bytes")) else "real",
            seconds=round(reply.seconds, 2),
            peak_bytes=reply.peak_bytes or None,
            workspace_bytes=said.get("workspace_bytes"),
            relative_error=_rounded(said.get("error")),
        )
        if verdict.outcome == "passed" and "surplus" in said:
            return Rehearsal(replace(result, detail=said["surplus"]), "shape.mismatch")
        if verdict.outcome == "passed":
            return Rehearsal(replace(result, detail=f"right against {said['detail']}"))
        return Rehearsal(result, self._cause(call, result, said) if result.is_fault else None)

    def _cause(self, call: Call, result: ProbeResult, said: Judged) -> str:
        is_past = (result.elements or 0) > INT32_MAX_ELEMENTS
        if is_past and not has_int64(self._facts):
            return "build.int32-sizes" if result.outcome == "refused" else "size.overflow"
        if said.get("symptom") == "index":
            return "precision.index"
        if said.get("at_any_size"):
            return "call.unsupported"
        if "too large launch parameter" in result.detail:
            return "gpu.launch-limit"
        if result.outcome == "crashed":
            return "crash.native"
        if is_past:
            return "size.overflow"
        return (
            "precision.accumulation"
            if said.get("symptom") == "value" and said.get("sums")
            else "result.wrong"
        )

    def _explained(self, call: Call, found: Rehearsal) -> Rehearsal:
        """An error or a crash needs no reference, only a control that shows that the fault is not ours."""
        reply = self._bench.ask("requests.control", {"call": call})
        largest = self._bench.ask("requests.largest", {"call": call})
        if reply.status != "returned" or largest.status != "returned":
            return Rehearsal(
                replace(found.result, outcome="broken", detail=f"it has no control: {found.result.detail}")
            )
        result = replace(found.result, shape=largest.value.shape, elements=largest.value.elements)
        found = Rehearsal(result, self._cause(call, result, {}) if result.is_fault else None)
        control = cast(Call, reply.value)
        same_size = [tensor.shape for tensor in control.inputs] == [tensor.shape for tensor in call.inputs]
        if largest.value.elements > 2**24 and (same_size or self._is_sound(control)):
            return self._weighed(call, found)
        if not same_size and self._is_sound(control):
            return self._weighed(call, found) if result.outcome == "out_of_memory" else found
        if result.outcome == "out_of_memory" and not same_size:
            return found
        others = (_in_float32(control), control._replace(train=False))
        is_plain = all(
            tensor.name in _PLAIN_NAMES or tensor.name[1:].isdecimal() or domains.domain(control, slot)
            for slot, tensor in enumerate(control.inputs)
        )
        if is_plain or any(other != control and self._is_sound(other) for other in others):
            return Rehearsal(
                replace(result, outcome="raised") if not result.is_fault else result, "call.unsupported"
            )
        return Rehearsal(replace(result, outcome="broken", detail=f"the control failed too: {result.detail}"))

    def _is_sound(self, control: Call) -> bool:
        reply = self._bench.ask("requests.attempt", {"call": control, "gpu": self._options.gpu})
        if reply.was_disturbed:
            raise _DisturbedError(reply)
        return reply.status == "returned"

    def _weighed(self, call: Call, found: Rehearsal) -> Rehearsal:
        return self.with_workspace(found, lambda: self._bench.ask("requests.workspace", {"call": call}))

    def with_workspace(self, found: Rehearsal, weigh: Callable[[], Reply]) -> Rehearsal:
        """A size that has wrapped to a negative one fails as if memory were short."""
        result = found.result
        if found.cause in ("build.int32-sizes", "size.overflow") or self._options.gpu is not None:
            return found
        if result.outcome != "out_of_memory" and has_int64(self._facts):
            return found
        self._bench.retire()
        weighed: Workspace | None = weigh().value
        if weighed is None:
            return found
        size_bytes, item_bytes = weighed["bytes"], DTYPES[result.dtype or "float32"].item_bytes
        # Counted in elements, it wraps whatever the box has.
        wraps_anyway = not has_int64(self._facts) and size_bytes >= _WRAPS_FROM_BYTES * item_bytes
        if result.outcome == "out_of_memory":
            # Beside real arrays the kernel may refuse what it grants alone, so there the size must tell too.
            is_telling = self._bench.can_fold or (
                room.has_address_space(self._facts)
                and not has_int64(self._facts)
                and size_bytes >= _WRAPS_FROM_BYTES
            )
            if not (wraps_anyway or (weighed["is_granted"] and is_telling)):
                return Rehearsal(
                    replace(result, outcome="skipped", skip_reason="memory", needs_bytes=size_bytes)
                )
            result = replace(result, outcome="raised")
        elif size_bytes < _WRAPS_FROM_BYTES:
            return found
        return Rehearsal(replace(result, workspace_bytes=size_bytes), "size.workspace")

    def _mismatched(self, call: Call, mismatch: str) -> Rehearsal:
        """The call is a fault anyway. A run shows how it ends, and may damage the worker's heap."""
        reply = self._bench.ask("requests.attempt", {"call": call, "gpu": self._options.gpu})
        self._bench.retire()
        if reply.was_disturbed:
            return Rehearsal(result_of(call, *verdicts.verdict(reply)))
        verdict = verdicts.verdict(reply) if reply.status in ("died", "raised") else None
        if verdict is None or verdict.is_open:
            return Rehearsal(result_of(call, "wrong_result", mismatch), "shape.mismatch")
        return Rehearsal(result_of(call, verdict.outcome, f"{mismatch}: {verdict.detail}"), "shape.mismatch")

    def _lacks(self, call: Call, reply: Reply) -> ProbeResult:
        room_bytes = self._bench.room_bytes(not self._bench.can_fold)
        hidden_bytes = reply.asked_bytes - reply.notes.get("asked_bytes", reply.asked_bytes)
        needs_bytes = max(reply.peak_bytes, hidden_bytes)
        detail = f"needs {format_bytes(needs_bytes)} or more, and may take {format_bytes(room_bytes)}"
        return replace(result_of(call, "skipped", detail, "memory"), needs_bytes=needs_bytes)


def _own_bytes(call: Call, cure: Cure, elements: int) -> int:
    """The least that pasted code makes in real memory: its casts, or in training a result and gradients."""
    data = (tensor.elements for tensor in call.inputs if tensor.storage == "default")
    cast_bytes = sum(data) * DTYPES[cure.cast].item_bytes if cure.cast else 0
    return max(cast_bytes, 16 * elements if call.train else 0)


def _result_bytes(call: Call, largest: list[int]) -> int:
    """An output, its copy in order where oneDNN has laid it out otherwise, and in training a gradient."""
    return (2 + call.train) * element_count(largest) * DTYPES[cures.own_dtype(call)].item_bytes


def unjudged(call: Call, why: str) -> ProbeResult:
    return result_of(call, "skipped", why, "not_reached")


def result_of(
    call: Call,
    outcome: Outcome,
    detail: str,
    skip_reason: SkipReason | None = None,
    shape: list[int] | None = None,
) -> ProbeResult:
    largest = max(call.inputs, key=lambda tensor: tensor.elements, default=Tensor())
    own = largest.shape if shape is None else tuple(shape)
    return ProbeResult(
        naming.probe_of(call).id,
        outcome,
        detail,
        own,
        cures.own_dtype(call),
        element_count(own),
        skip_reason=skip_reason,
    )


def _rounded(error: float | None) -> float | None:
    """JSON has no infinity."""
    return None if error is None or not error < 1e100 else float(f"{error:.3g}")


def _in_float32(call: Call) -> Call:
    inputs = tuple(tensor._replace(dtype="float32", storage="default") for tensor in call.inputs)
    attributes = {key: "float32" if key == "dtype" else value for key, value in call.attributes.items()}
    return call._replace(inputs=inputs, attributes=attributes)
