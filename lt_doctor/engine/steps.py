"""Running a step whole, and against its calls. Some faults lie between calls that are each right alone."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Iterator, Mapping, NamedTuple

from ..report import Measured, ProbeResult, Remedy
from ..rules.classifier import Symptom, cause_of
from ..worker.spec.call import GRAPH, Call
from ..worker.spec.cure import WITHOUT_ONEDNN
from ..worker.spec.rehearsal import IN_THE_CALL, Judged
from ..worker.spec.sizing import Graph
from ..worker.spec.step import STATIC_FLAGS, Node, Step
from . import cures, naming, verdicts
from .cache import store
from .session import Session
from .trial import Trial

_STATISTICS_CURE = Remedy(
    "Let a gradient pass through the layer: train its beta (center=True), or call attach_grad() on its "
    "input. To keep its statistics as they are, give it use_global_stats=True."
)


class _Variant(NamedTuple):
    """Another way to run the step, which may be right where the job's is not."""

    remedy: Remedy
    step: Step
    settings: Mapping[str, str] = {}


def measure(
    session: Session, step: Step, values_file: Callable[[], str] = str, *, compares: bool = True
) -> Measured:
    """Return the step's result. Unless it is cached, `values_file` is called; "" means made-up values."""
    bare = step._replace(
        nodes=tuple(each._replace(call=each.call._replace(where=None)) for each in step.nodes)
    )
    data = [each.tensor for each in step.inputs if each.tensor.role == "input"]
    call = Call(GRAPH, {"symbol": store.digest(bare)[:16]}, tuple(data), step.has_backward)
    trial, is_real = Trial.of_call(call), False

    def run(variant: Step, settings: Mapping[str, str], fill: int = 1) -> ProbeResult:
        request = {"step": variant, "values_file": values_file(), "gpu": session.options.gpu}
        session.pool.use(settings)
        reply = session.pool.ask("steps.requests.run_whole", {**request, "compares": compares, "fill": fill})
        if reply.status == "returned":
            return _judged(session, trial, reply.value)
        verdict = verdicts.verdict(reply)
        is_ours = not verdict.is_open and reply.notes.get("where") != IN_THE_CALL
        result = trial.result(*(verdict._replace(outcome="broken") if is_ours else verdict))
        symptom = Symptom.OTHER if result.outcome == "crashed" else Symptom.REFUSED_AT_ANY_SIZE
        return (
            replace(result, cause=cause_of(trial.probe, result, session.facts, symptom))
            if result.is_fault
            else result
        )

    def examine() -> ProbeResult:
        nonlocal is_real
        is_real = bool(values_file())
        if not (result := run(step, {})).is_fault or result.cures:
            return result
        # A failure counts only in a fresh worker, and only if it is not our data that an operator refuses.
        session.pool.retire()
        if not (result := run(step, {}, fill=int(result.outcome == "wrong_result"))).is_fault:
            return result
        variants = (each for each in _variants(step) if run(each.step, each.settings).outcome == "passed")
        return next(
            (replace(result, cures=(replace(each.remedy, verified=True),)) for each in variants), result
        )

    def is_kept(result: ProbeResult) -> bool:
        return result.is_conclusive and not (is_real and result.cause)  # it may quote the job's values

    result = session.recall("step", [call, compares], examine, is_kept)
    return Measured(trial.probe, replace(result, call=naming.as_json(call)))


def of_model(session: Session, graph: Graph, batch: int | None, train: bool) -> Step | str:
    """Return the step that runs a model's graph once, or why a worker could not work that out."""
    request = {"traced": graph, "batch": batch, "train": train}

    def ask() -> Step | str:
        reply = session.pool.ask("steps.requests.of_model", request)
        return reply.value if reply.status == "returned" else verdicts.verdict(reply).detail

    return session.remember("graph", request, ask, lambda it: isinstance(it, Step))


def _judged(session: Session, trial: Trial, said: Judged) -> ProbeResult:
    detail = said.get("wrong") or said.get("undecided") or said["detail"]
    result = replace(trial.result("wrong_result" if "wrong" in said else "passed", detail), memory="real")
    if "wrong" not in said and "undecided" not in said:
        return result
    is_still = said.get("symptom") == "statistics" or "undecided" in said
    error = said.get("error", float("inf"))
    return replace(
        result,
        cause=cause_of(trial.probe, result, session.facts, Symptom.WRONG_AT_ANY_SIZE),
        relative_error=float(f"{error:.3g}") if error < 1e100 else None,
        cures=(_STATISTICS_CURE,) * is_still,
    )


def _variants(step: Step) -> Iterator[_Variant]:
    def dynamic(node: Node) -> Node:
        flags = tuple(each for each in node.block.flags if each[0] not in STATIC_FLAGS) if node.block else ()
        return node._replace(block=node.block and node.block._replace(flags=flags))

    if any(
        name in STATIC_FLAGS and text == "True"
        for node in step.nodes
        if node.block
        for name, text in node.block.flags
    ):
        remedy = Remedy("Hybridize without static_alloc and static_shape.", code="net.hybridize()")
        yield _Variant(remedy, step._replace(nodes=tuple(map(dynamic, step.nodes))))
    yield _Variant(cures.remedy(WITHOUT_ONEDNN), step, WITHOUT_ONEDNN.variables)
    if any(each.grad_req == "add" for each in step.inputs):
        remedy = Remedy("Keep grad_req='write', and add up the gradients yourself after each backward pass.")
        yield _Variant(
            remedy, step._replace(inputs=tuple(each._replace(grad_req="write") for each in step.inputs))
        )
