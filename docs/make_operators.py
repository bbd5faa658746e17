"""Print docs/operators.md from the reference runs. `python docs/make_operators.py > docs/operators.md`"""

import sys
import textwrap
from collections import defaultdict

from lt_doctor.engine import plan
from lt_doctor.engine.stock_wheels import FILES, StockRun
from lt_doctor.render.markup import code, table
from lt_doctor.report import FAULTS
from lt_doctor.units import format_bytes
from lt_doctor.worker.operators.entry import Trait
from lt_doctor.worker.operators.families import OPERATORS

HEAD = """\
# MXNet's known faults

These are the results of the **reference runs**: the [probes](folding.md#what-a-probe-does) of
`check --level full` on the PyPI wheels for Linux x86-64, on the CPU. Threads, the processor and oneDNN's
choice of kernel can change an outcome, so trust your own run over this page. `lt-doctor probe ID` runs one
probe and shows its evidence, and `lt-doctor list` names them all.

A probe that is not named below passed, or did not apply to that release or build.
[The saved runs](../lt_doctor/engine/stock_wheels) have each one's outcome and message. To run the probes that
are new or changed, and to make this page:

```sh
python -m benchmarks.reference VERSION
python -m benchmarks.reference VERSION --max-memory 18.5
python docs/make_operators.py > docs/operators.md
```"""
PAST_THE_LIMIT = """\
Those lie below 2^31 elements. Past that nothing works on a 32-bit build, and most calls are refused with a
clear error. These are not:"""
NO_FORMULA = """\
Every operator that Gluon's layers, losses, optimizers and model zoo call has a
[formula](rehearsals.md#the-reference) in NumPy. A formula gives no verdict where several results are right,
as for `argsort` of ties, or for the few attributes that it leaves out, such as BatchNorm's `output_mean_var`.

Any other call is only compared with MXNet itself in a wider dtype, so a kernel that is wrong in every dtype
goes unseen. That holds for operators that [the table](../lt_doctor/worker/operators/families) does not list,
such as the fused and custom ones, and for these:"""


def outcome(entry):
    return entry["outcome"].replace("_", " ").capitalize()


def listed(names):
    return ", ".join(map(code, sorted(names, key=str.lower)))


def coverage(version, reference, entries):
    counts = (
        len(entries),
        sum(entry["outcome"] == "passed" for entry in entries.values()),
        sum("over_budget" in entry for entry in entries.values()),
        sum(entry.get("skip_reason") == "memory" for entry in entries.values()),
    )
    return [version, reference.saved["box"], *(f"{count:,}" for count in counts)]


def faults(entries):
    """Return a table of the faults whose cures were tried. Those with one outcome and cure share a row."""
    rows = defaultdict(list)
    for probe_id, entry in entries.items():
        if "cures" in entry:
            cures = " ".join(text for text, helped in entry["cures"].items() if helped)
            rows[outcome(entry), cures].append(probe_id)
    cells = ([said, listed(ids), cures] for (said, cures), ids in sorted(rows.items(), reverse=True))
    return table(("Outcome", "Probes", "Verified cures"), cells)


def past_the_limit(entries):
    """Return a list of the probes that a 32-bit build fails without naming its limit."""
    rows = defaultdict(list)
    for probe_id, entry in entries.items():
        if "cures" not in entry and entry["outcome"] in FAULTS and entry["outcome"] != "refused":
            rows[outcome(entry)].append(probe_id)
    return "\n".join(f"- **{said}:** {listed(ids)}" for said, ids in sorted(rows.items(), reverse=True))


def too_large(entries):
    needs = (
        f"{code(probe_id)} ({format_bytes(entry['needs_bytes'])})"
        for probe_id, entry in sorted(entries.items())
        if "needs_bytes" in entry
    )
    return textwrap.fill(f"Too large for the box, and so without a verdict: {', '.join(needs)}.", 120)


def page():
    references = {version: StockRun(version) for version in FILES}
    runs = {
        version: {
            probe.id: reference.entry(probe)
            for probe in plan.select("full", (), (), int64=reference.saved["int64"])
        }
        for version, reference in references.items()
    }
    headings = ("Wheel", "Box", "Probes", "Passed", "Needed over 2 GiB", "Too large for the box")
    blocks = [HEAD, table(headings, (coverage(v, references[v], runs[v]) for v in runs))]
    for version, entries in runs.items():
        blocks += [f"## The faults of {version}", faults(entries)]
        if not references[version].saved["int64"]:
            blocks += [PAST_THE_LIMIT, past_the_limit(entries)]
        blocks += [too_large(entries)]
    rehearsed = (entry for entry in OPERATORS if Trait.DECODES not in entry.traits)
    no_formula = (name for entry in rehearsed if not entry.formula for name in entry.names.split())
    blocks += ["## Operators with no formula", NO_FORMULA, textwrap.fill(listed(no_formula) + ".", 120)]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
