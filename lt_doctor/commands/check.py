"""`check` and `probe`: an install and its box, with probes that nobody's workload has chosen."""

from __future__ import annotations

import time
from typing import Callable, Iterable, Sequence

from ..engine import plan, repro, resuming
from ..engine.options import Policy
from ..engine.session import Session
from ..engine.stock_wheels import StockRun
from ..engine.trial import Trial
from ..report import Facts, Level, ProbeResult, Report
from ..report.facts import has_int64
from ..rules import outcomes, requirements
from ..units import GIB, format_bytes, plural
from ..worker.spec.probe import Probe

POLICIES = {
    "standard": Policy(cures="cheap", budget_bytes=GIB),
    "full": Policy(cures="all", budget_bytes=2 * GIB),
}
_SHARE_OF_THE_BOX = 0.5  # of its usable memory: a check takes hours, and other jobs may grow meanwhile


def check(
    session: Session,
    level: Level = "standard",
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    require: Iterable[str] = (),
    *,
    time_limit: float | None = None,
    earlier: Report | None = None,
) -> Report:
    """Examine the install, and run a level's probes. `time_limit` is in seconds.

    `earlier` is a report to go on from.
    """
    deadline = None if time_limit is None else time.monotonic() + time_limit
    wanted = requirements.parse(require)
    plan.check_selection(level, only, skip)
    if earlier:
        resuming.check_report(earlier, level, session.options.gpu)
    with session.steps():
        facts = session.examine()
        if earlier:
            resuming.check_facts(earlier, facts)
        session.findings += requirements.unmet(wanted, facts)
        if level != "quick":
            probes = plan.select(level, only, skip, int64=bool(has_int64(facts)))
            known = _known(earlier, session.options.real_memory) if earlier else ()
            if earlier and earlier.probes:
                probes = _resumed(
                    earlier, known, probes, chosen_anew=bool(only) or level != earlier.level, skip=skip
                )
            policy = policy_for(level, facts)._replace(
                deadline=deadline, known=known, is_resumed=bool(earlier)
            )
            _run(session, [Trial(probe, probe.size) for probe in probes], policy)
        elif session.check_device() and not session.imports and not _names_the_cause(session):
            session.mark_incomplete()
    if earlier and earlier.probes and not session.measured:
        return earlier  # nothing was added, and --output may be about to replace it
    left = sum(each.result.skip_reason == "not_reached" for each in session.measured)
    if left and deadline is not None and time.monotonic() >= deadline:
        session.notes.append(
            f"The time limit ran out with {plural(left, 'probe')} left. "
            "`check --resume FILE` goes on from this report, if it was saved with --output as JSON."
        )
    return _report(session, "check", level)


def policy_for(level: Level, facts: Facts) -> Policy:
    """Return the level's policy. The full level's budget grows with the memory that the box has free."""
    policy = POLICIES[level]
    if level != "full":
        return policy
    spare_bytes = int(_SHARE_OF_THE_BOX * (facts.get("memory", {}).get("usable_bytes") or 0))
    return policy._replace(budget_bytes=max(policy.budget_bytes or 0, spare_bytes))


def _known(earlier: Report, real_memory: bool) -> tuple[ProbeResult, ...]:
    """Return the verdicts that still hold. An abridged report has lost their sizes, and so has none."""
    return tuple(
        result
        for result in earlier.probes
        if result.is_conclusive and result.elements and not (real_memory and result.memory == "folded")
    )


def _resumed(
    earlier: Report,
    known: Sequence[ProbeResult],
    selected: Sequence[Probe],
    *,
    chosen_anew: bool,
    skip: Sequence[str],
) -> list[Probe]:
    """Return the earlier run's probes, unless others are asked for. No verdict is dropped either way."""
    planned = {probe.id for probe in selected} if chosen_anew else {result.id for result in earlier.probes}
    ids = {id for id in planned if not plan.matches(id, skip)} | {result.id for result in known}
    return [probe for probe in plan.catalogue().values() if probe.id in ids]


def probe(
    session: Session,
    probes: Sequence[Probe],
    size: int | None = None,
    find_limit: bool = False,
    write_script: Callable[[str], None] | None = None,
) -> Report:
    """Run the probes, and give `write_script` the first one's script: at once, if that needs no MXNet."""
    plan.check_size(size)
    trials = [Trial(probe, size or probe.size) for probe in probes]
    if write_script and not trials[0].is_rehearsed:
        repro.write(session, trials[0], None, write_script)
    with session.steps():
        session.examine(errors_only=True)  # its exit code answers for the probes that were named
        _run(session, trials, Policy(find_limit=find_limit))
        if write_script and trials[0].is_rehearsed:
            result = session.measured[0].result if session.measured else None
            repro.write(session, trials[0], result, write_script)
    return _report(session, "probe")


def _run(session: Session, trials: Sequence[Trial], policy: Policy) -> None:
    if not session.check_device():
        return
    if session.imports:
        if session.options.gpu is not None:
            session.notes.append(resuming.device_note(session.options.gpu))
        session.run(trials, policy)
    elif session.facts["mxnet"].get("imports") is False:
        session.mark_incomplete("No probe was run, since MXNet does not import.")
    else:
        session.mark_incomplete("No probe was run, since it is unknown whether MXNet imports.")


def _names_the_cause(session: Session) -> bool:
    """Return whether a finding says why MXNet does not import, which makes a quick check complete."""
    return any(finding.id.startswith("install.") for finding in session.findings)


def _report(session: Session, command: str, level: Level | None = None) -> Report:
    session.conclude(outcomes.from_probes(session.measured, session.facts))
    reference = StockRun.of(session.facts, session.options.gpu)
    session.findings = [reference.marked(finding, session.measured) for finding in session.findings]
    results = [each.result for each in session.measured]
    if needs := [r.needs_bytes for r in results if r.skip_reason == "memory" and r.needs_bytes]:
        session.notes.append(
            f"{plural(len(needs), 'probe')} lacked memory (up to {format_bytes(max(needs))}). "
            "`--max-memory` lets a run take more, where the box has it."
        )
    return session.report(command, level)
