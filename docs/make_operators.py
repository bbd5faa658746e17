"""Print docs/operators.md from the reference runs. `python docs/make_operators.py > docs/operators.md`"""

import sys
import textwrap

from lt_doctor.engine import plan
from lt_doctor.engine.stock_wheels import FILES, StockRun
from lt_doctor.render.markup import code, table
from lt_doctor.report import FAULTS
from lt_doctor.units import format_bytes
from lt_doctor.worker.operators.families import OPERATORS

HEAD = """\
# Operators

What each operator did in the **reference runs**: the probes of `check --level full` on the PyPI wheels for
Linux x86-64, on the CPU. Threads, the processor and oneDNN's choice of kernel can change an outcome, so trust
your own run over this page. [Folding](folding.md#what-a-probe-does) explains probes and their cases, and
`lt-doctor list 'NAME.*'` describes one operator's.

| Word | Meaning |
| --- | --- |
| `refused` | MXNet raised an error that names its limit |
| `limit` | The build cannot hold the probe's input, as another probe had shown |
| `memory` | The probe was [too large](#too-large-for-the-reference-runs), and has no verdict |
| `absent` | That release lacks the operator, or the fault that the probe is made for |

Most probes fit in 2 GiB. The others have a hidden workspace, and `check` skips those that need over half
of the usable memory, unless `--max-memory` allows it.
To run the probes that are new or changed, and to make this page from a checkout:

```sh
python -m benchmarks.reference VERSION
python -m benchmarks.reference VERSION --max-memory 18.5
python docs/make_operators.py > docs/operators.md
```"""
TOO_LARGE = """\
MXNet's own workspace cannot be folded, and these need more of it than the box had. On a box that has
the memory, `lt-doctor probe ID` runs them."""
NO_FORMULA = """\
A call is set against its operator's formula in NumPy. Every operator that Gluon's layers, losses, optimizers
and model zoo call has one. A call that has no formula is only set against MXNet itself, in a wider dtype,
so a kernel that is wrong in every dtype goes unseen there. These have none, and nor has any operator that
the second list lacks, such as the quantized, fused and custom ones:"""
PARTIAL_FORMULAS = """\
These have one. It gives no verdict on a call that has several right results, such as `argsort` of ties, or on
the few attributes that it leaves out, such as BatchNorm's `output_mean_var` and Dropout's `axes`."""
SKIPS = {"same_limit": "limit", "not_applicable": "absent", "memory": "memory"}


def word(entry):
    said = SKIPS.get(entry.get("skip_reason")) or entry["outcome"].replace("_result", "").replace("_", " ")
    return f"**{said}**" if entry["outcome"] in FAULTS and said != "refused" else said


def cell(entries):
    """Cases with the same outcome share it."""
    cases = {}
    for probe_id, entry in entries.items():
        cases.setdefault(word(entry), []).append(probe_id.partition(".")[2])
    return "; ".join(f"{said}: {', '.join(names)}" for said, names in cases.items())


def coverage(version, reference, entries):
    over = sum("over_budget" in entry for entry in entries.values())
    lacking = sum(word(entry) == "memory" for entry in entries.values())
    counts = (len(entries), len(entries) - over - lacking, over, lacking)
    return [version, reference.saved["box"], *(f"{count:,}" for count in counts)]


def too_large(runs):
    rows = [
        [version, code(probe_id), format_bytes(entry["needs_bytes"])]
        for version, entries in runs.items()
        for probe_id, entry in sorted(entries.items())
        if "needs_bytes" in entry
    ]
    return table(("Wheel", "Probe", "Needs at least"), rows)


def faults(entries):
    """Those of a 32-bit build's own limit have no cures to try, and are left to the table of operators."""
    rows = [
        [code(probe_id), code(entry["detail"]), cures(entry["cures"])]
        for probe_id, entry in sorted(entries.items())
        if "cures" in entry
    ]
    return table(("Probe", "What happened", "Verified cures"), rows)


def cures(tried):
    return " ".join(text for text, helped in tried.items() if helped)


def names(has_formula):
    found = (
        name for entry in OPERATORS if bool(entry.formula) == has_formula for name in entry.names.split()
    )
    return textwrap.fill(", ".join(map(code, sorted(found, key=str.lower))) + ".", 120)


def page():
    references = {version: StockRun(version) for version in FILES}
    runs = {
        version: {
            probe.id: reference.entry(probe)
            for probe in plan.select("full", (), (), int64=reference.saved["int64"])
        }
        for version, reference in references.items()
    }
    headings = ("Wheel", "Box", "Probes", "Settled in 2 GiB", "Settled with more", "`memory`")
    blocks = [HEAD, table(headings, (coverage(v, references[v], runs[v]) for v in runs))]
    for version, entries in runs.items():
        blocks += [f"## The faults of {version}"]
        if not references[version].saved["int64"]:
            blocks += ["These lie below 2^31 elements. Past that, nothing works on a 32-bit build."]
        blocks += [faults(entries)]
    blocks += ["## Too large for the reference runs", TOO_LARGE, too_large(runs)]
    blocks += ["## Operators with no formula", NO_FORMULA, names(False), PARTIAL_FORMULAS, names(True)]
    subjects = {}
    for version, entries in runs.items():
        for probe_id, entry in entries.items():
            subjects.setdefault(plan.find(probe_id).subject, {v: {} for v in runs})[version][probe_id] = entry
    rows = ([code(name), *map(cell, columns.values())] for name, columns in sorted(subjects.items()))
    return "\n\n".join([*blocks, "## Every operator", table(("Operator", *runs), rows)]) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
