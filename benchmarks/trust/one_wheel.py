"""The benchmark on the MXNet of this process."""

from __future__ import annotations

import argparse
import contextlib
import random
import sys
from pathlib import Path

import mxnet as mx

from . import fixing, options, references, tally, verdicts, wheel
from .draw import Ticket, draw
from .truths import Kept, Runner, establish
from .values import Truth

KEPT = Path(__file__).parents[2] / "build" / "trust" / f"torch-truths-{mx.__version__}.jsonl"


def _truths(tickets: list[Ticket], arguments: argparse.Namespace) -> dict[int, Truth]:
    """By the call's number. A call that has no truth is named, and left out."""
    kept, truths = Kept(KEPT), {}
    with contextlib.closing(Runner(arguments.torch)) as runner:
        for ticket in tickets:
            case = ticket.case()
            if arguments.afresh or case.command not in kept.truths:
                kept.add(case, establish(ticket, runner))
            truth = kept.truths[case.command]
            if truth.outcome == "unknown":
                print(f"no truth, call {ticket.number}: {case.command}\n    {truth.evidence}", flush=True)
            else:
                truths[ticket.number] = truth
    return truths


def _tickets(arguments: argparse.Namespace) -> list[Ticket]:
    count = round(options.CALLS[arguments.wheel] * arguments.share)
    return [
        ticket
        for ticket in draw(arguments.seed, count, wheel.operators(), arguments.wheel)
        if arguments.only is None or ticket.number in arguments.only
        if ticket.elements <= 2**arguments.up_to
        if arguments.giants in ("too", "only" if ticket.stratum.is_giant else "no")
    ]


def main() -> int:
    arguments = options.parse()
    print(f"MXNet {arguments.wheel}, seed {arguments.seed}", flush=True)
    if arguments.references:
        with contextlib.closing(Runner(arguments.torch)) as runner:
            references.check(runner)
        return 0
    tickets = _tickets(arguments)
    truths = _truths(tickets, arguments)
    cases = {ticket.number: ticket.case() for ticket in tickets if ticket.number in truths}
    tally.show_truths(
        [(it.stratum.name, cases[it.number], truths[it.number]) for it in tickets if it.number in cases]
    )
    if arguments.truths:
        return 0
    if arguments.fix:
        faults = {
            n: it
            for n, it in cases.items()
            if truths[n].is_fault and not truths[n].is_borderline and not it.by_rows
        }
        with contextlib.closing(Runner(arguments.torch)) as runner:
            return int(not fixing.check(faults, arguments.doctor, runner))
    # Only a job can ask for gradients to be added up.
    jobs = {number: cases.pop(number) for number, case in list(cases.items()) if case.grad_req == "add"}
    is_met, sample = True, list(cases)
    if not arguments.whole:
        said = verdicts.by_rehearsal(list(cases.values()))
        is_met = tally.show(
            "Rehearsed", [tally.Row(n, cases[n], truths[n], *it) for n, it in zip(cases, said)]
        )
        # A model's inputs cannot be row-sparse, so only dense calls go on.
        sample = [n for n in sample if all(it.storage == "default" for it in cases[n].operands)]
        sample = random.Random(arguments.seed).sample(sample, round(len(sample) * options.SAMPLE_SHARE))
    if jobs and not arguments.calls:
        rows = [
            tally.Row(n, case, truths[n], *verdicts.by_guard(case, arguments.doctor))
            for n, case in jobs.items()
        ]
        is_met &= tally.show("Guarded", rows)
    if sample and not arguments.calls:
        rows = [tally.Row(n, cases[n], truths[n], *verdicts.by_preflight(cases[n])) for n in sorted(sample)]
        is_met &= tally.show("Through pre-flight", rows)
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
