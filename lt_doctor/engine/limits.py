"""Searching for the size at which a failing probe turns."""

from __future__ import annotations

from typing import Callable, Mapping

from ..report import Limit
from ..worker.spec.probe import SMALLEST_SIZE

# Whether the probe passes at a size, with some settings. None: the trial gave no verdict.
Passes = Callable[[int, Mapping[str, str]], "bool | None"]

# 2^25 is 2^24 in each of two channels. The size guard lies two below 2^31.
_LIKELY = sorted(2**power + step for power in (24, 25, 31, 32) for step in (-2, -1, 0, 1, 2))
_ONE_THREAD = {"OMP_NUM_THREADS": "1"}


class _SearchStoppedError(Exception):
    pass


def search(bad: int, passes: Passes, exact: Callable[[int], int]) -> Limit:
    """Bisect down from `bad`, which fails. `exact` rounds a size down to one that the shape can have."""
    failing, good = bad, None
    seen = {bad: False}

    def works(size: int) -> bool:
        if size not in seen:
            verdict = passes(size, {})
            if verdict is None:
                raise _SearchStoppedError(f"the search stopped at {size:,} elements, which gave no verdict")
            seen[size] = verdict
        return seen[size]

    try:
        if not works(exact(SMALLEST_SIZE)):
            return Limit(None, exact(SMALLEST_SIZE), "it fails at the smallest size too")
        good = exact(SMALLEST_SIZE)
        while (size := _next_size(good, bad, exact)) is not None:
            good, bad = (size, bad) if works(size) else (good, size)
        # Bisection takes it on trust that all smaller sizes pass and all larger ones fail.
        below = [exact(max(SMALLEST_SIZE, good * 2 // 3))]
        above = [exact(size) for size in (2 * bad, (bad + failing) // 2) if bad < exact(size) < failing]
        odd = [size for size in (*below, *above) if works(size) != (size <= good)]
    except _SearchStoppedError as stopped:
        return Limit(good, bad, str(stopped))
    notes = [f"not monotonic: it {'passes' if seen[n] else 'fails'} at {n:,} elements" for n in odd]
    if passes(good, _ONE_THREAD) is False:
        notes.append("depends on the thread count: with one thread it fails sooner")
    elif passes(bad, _ONE_THREAD):
        notes.append("depends on the thread count: with one thread it passes there")
    return Limit(good, bad, "; ".join(notes) or None)


def bracket(bad: int, passes: Passes, exact: Callable[[int], int], *, is_sharp: bool) -> Limit | None:
    """Search at the cost of about one more run: by halves, unless the turn is sharp and at a likely edge."""
    good = None
    edges = [size for size in dict.fromkeys(map(exact, _LIKELY)) if is_sharp and bad // 2 < size < bad]
    while edges or (good is None and bad >= 2 * SMALLEST_SIZE):
        size = edges[len(edges) // 2] if edges else exact(bad // 2)
        verdict = passes(size, {}) if size < bad else None
        if verdict is None:
            break
        good, bad = (size, bad) if verdict else (good, size)
        edges = [edge for edge in edges if (good or 0) < edge < bad]
    return None if good is None else Limit(good, bad)


def of_workspace(elements: int, workspace_bytes: int) -> Limit:
    """Return the limit of a workspace that is counted in bytes. To run its passing side would take 2 GiB."""
    return Limit(2**31 * elements // workspace_bytes, elements, "predicted from its workspace")


def _next_size(good: int, bad: int, exact: Callable[[int], int]) -> int | None:
    likely = [size for size in dict.fromkeys(map(exact, _LIKELY)) if good < size < bad]
    if likely:
        return likely[len(likely) // 2]
    # The middle may round down onto `good`, with a size still left nearer to `bad`.
    for size in (exact((good + bad) // 2), exact(bad - 1)):
        if good < size < bad:
            return size
    return None
