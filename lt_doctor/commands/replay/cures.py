"""What this install says of one recorded call by itself, and which cures help it."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from ...engine import calls as engine_calls
from ...engine.cures import remedy
from ...report import Measured, Remedy
from ...report.facts import feature
from ...worker.operators import domains, table
from ...worker.operators.entry import Trait
from ...worker.spec.cure import SAFE_ACCUMULATION, WITHOUT_ONEDNN
from ...worker.spec.recording import call_of
from ...worker.spec.rehearsal import SavedInputs
from .running import Runner


def rehearse(runner: Runner, position: int, values_file: str) -> Measured | None:
    """Return the call's fault on this install alone, by NumPy and with its cures, if it has one."""
    stored, call = runner.recording["calls"][position], call_of(runner.recording, position)
    was_cut_short = stored["is_recorded"] and bool(stored["failure"] or stored["had_a_fault"])
    trains = was_cut_short or any(each is not None for each in stored["output_gradients"])
    if table.has(call.operator, Trait.RUNNING_STATISTICS):  # a rehearsal trains or does not
        frozen = {"use_global_stats": "True"} if trains and not call.train else {}
        trains, call = trains or call.train, call._replace(attributes={**call.attributes, **frozen})
    inputs = (x._replace(gradient=domains.gradient_storage(call, at)) for at, x in enumerate(call.inputs))

    def saved() -> SavedInputs | None:
        reply = runner.ask("save_inputs", position=position, values_file=values_file)
        return SavedInputs(values_file, ()) if reply.status == "returned" else None

    measured = engine_calls.measure(runner.session, call._replace(inputs=tuple(inputs), train=trains))
    measured = engine_calls.at_its_shape(runner.session, measured, saved)
    return measured if measured.result.is_fault else None


def by_settings(runner: Runner, position: int) -> Iterator[Remedy]:
    """Yield each setting under which the call gives the results that were recorded."""
    is_narrow = any(each.dtype == "float16" for each in call_of(runner.recording, position).inputs)
    has_onednn = feature(runner.session.facts, WITHOUT_ONEDNN.needs) is not False
    for setting in [SAFE_ACCUMULATION] * is_narrow + [WITHOUT_ONEDNN] * has_onednn:
        if runner.is_the_same(position, setting.variables):
            yield replace(remedy(setting), verified=True)
