"""Run real work bare and guarded. `python -m benchmarks.real_work [NAME...]`

It exits 1 unless every job has the same results both ways, and a clear verdict.
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import tempfile

from .. import measure
from .comparing import JOBS, Comparison, compare, run

_ROW = "{:<20} {:<10} {:<12} {:>7} {:>9} {:>9} {:>7}"


def _import_seconds(python: str) -> float:
    return run(measure.baseline(python)).processor_seconds


def _show(name: str, comparison: Comparison, import_seconds: float) -> None:
    bare, guarded, report = comparison
    same = sum(first == second for first, second in zip(bare.results, guarded.results))
    calls = report["workload"]["calls"]
    added = (guarded.processor_seconds - bare.processor_seconds) / import_seconds
    results, ratios = f"{same} of {len(bare.results)}", (bare.processor_seconds / import_seconds, added)
    figures = (sum(calls.values()), calls["rehearsed"], *(f"{ratio:.1f}x" for ratio in ratios))
    print(_ROW.format(name, results, report["verdict"], *figures), flush=True)
    if not comparison.is_harmless:
        print(f"    The guarded job exited {guarded.status}.")
        differing = [f"This result differs: {each}" for each in guarded.results if each not in bare.results]
        for line in [*differing, *(finding["summary"] for finding in report["findings"]), *report["notes"]]:
            print(f"    {line}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"one of {', '.join(JOBS)}")
    names = parser.parse_args().names or list(JOBS)
    if unknown := [name for name in names if name not in JOBS]:
        parser.error(f"there is no job {unknown[0]}; choose from {', '.join(JOBS)}")
    pythons = {name: JOBS[name].python() for name in names}

    print(_ROW.format("job", "same", "verdict", "calls", "rehearsed", "bare job", "added"))
    harmless = []
    for name in names:
        # The machine's speed drifts, so the import is timed on both sides of each job.
        imports = [_import_seconds(pythons[name]) for _ in range(2)]
        # With an empty cache, each job is timed as at its first run.
        with tempfile.TemporaryDirectory() as cache:
            os.environ["XDG_CACHE_HOME"] = cache
            comparison = compare(JOBS[name])
        imports += [_import_seconds(pythons[name]) for _ in range(2)]
        _show(name, comparison, statistics.median(imports))
        harmless.append(comparison.is_harmless)
    sys.exit(0 if all(harmless) else 1)


if __name__ == "__main__":
    main()
