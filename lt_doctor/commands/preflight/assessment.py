"""The steps of a pre-flight: facts, sizes, memory, and rehearsals of the workload's own calls."""

from __future__ import annotations

from typing import Iterable

from ...engine.calls import was_small
from ...engine.options import Progress
from ...engine.session import Session
from ...report import Measured, Report
from ...report.facts import has_int64
from ...rules import calls, ignoring
from ...units import INT32_MAX_ELEMENTS
from ...worker.spec.call import GRAPH
from ...worker.spec.sizing import Graph, Sizing
from ...worker.spec.tensor import Tensor
from . import budget, data_probes, demand, summary
from .demand import Demand
from .findings import batch, faults, memory, sizes
from .request import Request
from .summary import IndexWidth

# Of a limit, where there is no model to rehearse.
_MARGIN = 0.9


def assess(session: Session, request: Request, ignore: Iterable[str] = ()) -> Report:
    """Return the report, in which nothing is set aside yet. `ignore` only keeps places apart."""
    assessment = _Assessment(session, request)
    with session.steps():
        assessment.run()
    return assessment.report(ignoring.parse(ignore))


class _Assessment:
    def __init__(self, session: Session, request: Request) -> None:
        self._session, self._request = session, request
        self._workload = summary.of_request(request, session.options.gpu)
        self._workload.update(calls=None, safe_batch=None)
        self._batch_limits: dict[str, int] = {}  # by finding id; 0 where no batch helps
        self._most_batch: list[int] = []  # by each limit, whether or not the workload meets it
        self._cleared_by_a_run: set[str] = set()

    def run(self) -> None:
        session, graph = self._session, self._request.graph
        session.notes += self._request.notes
        # A known limit of the box is a matter for `check`, until the workload meets it.
        session.examine(cached=True, errors_only=True)
        if not session.imports:
            session.mark_incomplete("MXNet could not be imported, so the workload was not checked.")
            return
        sizing = self._size_model(graph) if graph else None
        tensors = [
            *(tensor._replace(layer=tensor.name) for tensor in self._request.tensors),
            *(sizing.tensors if sizing else ()),
        ]
        if not (device_works := session.check_device()):
            session.mark_incomplete(
                "The device cannot be used, so its memory was not checked and no probe was run."
            )
        elif reason := session.why_no_worker_on_the_gpu:
            session.mark_incomplete(
                f"No call was rehearsed and no probe was run: {reason}. "
                "`lt-doctor preflight` does both, from a shell, while no job has that GPU."
            )
        can_probe = device_works and not session.why_no_worker_on_the_gpu
        needs = self._demands(sizing, device_works)
        large = self._check_limit(tensors, sizing, can_probe)
        if not can_probe:
            self._check_memory(needs, device_works)
            return
        data_probes.split(session, tensors)
        cannot_run = bool(self._batch_limits) or any(need.cannot_fit for need in needs)
        if not cannot_run:  # it takes seconds, and a batch that fits may have no need of it
            data_probes.copy(session, large)
        if graph and sizing:
            self._rehearse(graph, sizing, cannot_run)
            return
        self._check_memory(needs, device_works)
        if large:
            session.notes.append(
                "No model is given, so no operator was tried past 2^31 elements. "
                "`lt-doctor check --level full` tries them all."
            )
        most = min(self._most_batch, default=0)
        if most and self._batch_limits and self._a_batch_clears_all():
            self._workload["safe_batch"] = max(1, int(most * _MARGIN))

    def report(self, ignore: list[ignoring.IgnorePattern]) -> Report:
        session, safe = self._session, self._workload["safe_batch"]

        def counts(measured: Measured) -> bool:
            return any(
                ignoring.split(each, ignore).counted for each in calls.findings([measured], session.facts)
            )

        # A finding is worded after its first call, which must not be an ignored one.
        measured = sorted(session.measured, key=counts, reverse=True) if ignore else session.measured
        parts = [
            ignoring.split(each, ignore)
            for each in (*session.findings, *calls.findings(measured, session.facts))
        ]
        findings = [
            *faults.merged(finding for each in parts for finding in each.counted),
            *faults.merged(finding for each in parts for finding in each.ignored),
        ]
        if self._request.model and hasattr(self._request.model.source, "forward_backward"):
            findings = list(map(sizes.for_a_module, findings))
        session.findings = list(batch.advised(findings, safe, self._cleared_by_a_run, self._batch_limits))
        return session.report("preflight", workload=self._workload)

    def _size_model(self, graph: Graph) -> Sizing:
        from .sizing import size_model  # here, since a pre-flight of shapes has no need of it

        self._session.progress(Progress("sizing the model"))
        sizing = size_model(self._session, graph)
        self._session.findings += faults.from_sizing(sizing)
        if sizing.obstacle:
            self._session.mark_incomplete(
                f"Only part of the model was checked: {sizing.obstacle.rstrip('.')}."
            )
        elif sizing.rejection:
            self._session.mark_incomplete(f"What follows {sizing.rejection.layer} could not be sized.")
        return sizing

    def _rehearse(self, graph: Graph, sizing: Sizing, cannot_run: bool) -> None:
        from . import rehearsing  # here, since a pre-flight of shapes has no need of it

        session, train = self._session, self._request.train
        measured = rehearsing.rehearse(session, sizing, train, cannot_run)
        self._workload["calls"] = rehearsing.counts(measured)
        self._workload["references"] = rehearsing.references(measured)
        # What a small call adds to its worker is mostly the start of threads, which no batch multiplies.
        passed = (result for _, result in measured if result.outcome == "passed" and not was_small(result))
        workspaces = (result.workspace_bytes or 0 for result in passed)
        self._check_memory(self._demands(sizing, True, max(workspaces, default=0)), True)
        if sizing.obstacle or sizing.rejection or sizing.mismatches:
            return
        failed = [each for each in measured if each.result.is_fault]
        causes = {result.cause or "" for _, result in failed}
        if "call.unsupported" in causes:  # the graph would fail for that, at any batch
            return
        is_one_call = len(sizing.steps) <= 1 and not (graph.flags or graph.added)
        if not is_one_call and all(result.outcome == "wrong_result" for _, result in failed):
            rehearsing.run_the_graph(session, graph, sizing, train)
        graph_fails = any(result.is_fault and probe.subject == GRAPH for probe, result in session.measured)
        if (failed or self._batch_limits) and self._a_batch_clears_all() and not graph_fails:
            ceiling = min(self._most_batch) if self._batch_limits else None
            safe = rehearsing.safe_batch(session, graph, sizing, train, ceiling, failed)
            self._workload["safe_batch"], self._cleared_by_a_run = safe, causes

    def _a_batch_clears_all(self) -> bool:
        """Whether a smaller batch would clear every error that is not about a call."""
        errors = (finding for finding in self._session.findings if finding.severity == "error")
        return all(self._batch_limits.values()) and all(each.id in self._batch_limits for each in errors)

    def _demands(self, sizing: Sizing | None, device_works: bool, workspace_bytes: int = 0) -> list[Demand]:
        request, facts, options = self._request, self._session.facts, self._session.options
        room = budget.for_device(facts, request, options.gpu, options.max_memory) if device_works else None
        needs = [
            demand.on_device(
                request, sizing, room, is_host=options.gpu is None, workspace_bytes=workspace_bytes
            )
        ]
        if options.gpu is not None:
            host_room = budget.for_device(facts, request, None, options.max_memory)
            needs.append(demand.on_the_way_to_a_gpu(request, host_room))
        self._workload.update(summary.of_memory(needs[0], sizing))
        return needs

    def _check_memory(self, needs: list[Demand], device_works: bool) -> None:
        for need in needs:
            self._most_batch += [need.batches.low] if need.batches else []
            if finding := memory.shortage(need):
                self._session.findings.append(finding)
                self._batch_limits[finding.id] = need.batches.low if need.batches else 0
        if device_works and any(need.budget is None for need in needs):
            self._session.mark_incomplete(
                "The free memory could not be read. Give a maximum to check against."
            )
        self._session.notes += memory.caveats([*self._request.tensors, *self._request.inputs])

    def _check_limit(self, tensors: list[Tensor], sizing: Sizing | None, can_probe: bool) -> list[Tensor]:
        """Check the 32-bit limit, and return the tensors past it if the build lets the workload have them."""
        session = self._session
        large = [tensor for tensor in tensors if tensor.elements > INT32_MAX_ELEMENTS]
        widths = {True: IndexWidth.INT64, False: IndexWidth.INT32, None: IndexWidth.UNKNOWN}
        width, trial = widths[has_int64(session.facts)], None
        holds_sparse = (
            width is not IndexWidth.INT64 and can_probe and data_probes.holds_sparse(session, large)
        )
        if holds_sparse:
            large = [tensor for tensor in large if tensor.storage == "default"]
        if width is IndexWidth.UNKNOWN and large and can_probe:
            trial = data_probes.width(session, large)
            if trial.outcome == "passed" or trial.is_fault:
                width = IndexWidth.INT32 if trial.is_fault else IndexWidth.INT64
        limit = summary.index_limit(self._request, sizing, width)
        if holds_sparse and not large:
            limit = {
                "max_batch_by_index": None,
                "max_batch_by_index_reason": "this build holds such sparse data",
            }
        self._workload.update(
            summary.of_sizes(tensors, sizing, [] if width is IndexWidth.INT64 else large), **limit
        )
        if (most := limit["max_batch_by_index"]) is not None:
            self._most_batch.append(most)
        if large and width is IndexWidth.UNKNOWN:
            session.mark_incomplete("Some tensors are past 2^31 elements, and this build's limit is unknown.")
        elif large and width is IndexWidth.INT32:
            finding = sizes.over_limit(large, session.facts, trial)
            session.findings.append(finding)
            # Beside a model, a tensor that does not grow with the batch stays too large.
            self._batch_limits[finding.id] = most or 0 if not sizing or all(t.growth for t in large) else 0
        return large if width is IndexWidth.INT64 else []
