"""The rules that give a whole kind of operator another layout or size."""

from typing import Iterable, List, Sequence

from ...spec.cure import SliceBatch
from ...spec.probe import PAST_4G, UNDER_2G, Probe
from .entry import changed

_ON_SLICES = "Call it on slices of the batch."


def moving(*probes: Probe) -> List[Probe]:
    """Add cases of 2^32 elements, where an unsigned offset wraps, to probes that move data."""
    larger = [
        changed(
            probe,
            case="elements_4g",
            name=probe.name and f"{probe.name}_4g",
            about=probe.about.replace("2^31", "2^32").replace(", in short rows", ""),
            size=PAST_4G,
            level="full",
            seconds=2 * probe.schedule.seconds,
        )
        for probe in probes
        if probe.case == "elements" and not probe.trained
    ]
    return [*probes, *larger]


def spatial(*probes: Probe) -> List[Probe]:
    """Grow a spatial operator's `axis` case until an axis is past 2^31, however much the others take."""

    def lengthened(probe: Probe) -> Probe:
        while max(max(each.shape) for each in probe.arrays.at(probe.size).values()) < 2**31:
            probe = changed(probe, size=2 * probe.size, seconds=2 * probe.schedule.seconds)
        return probe

    return [lengthened(probe) if probe.case == "axis" else probe for probe in probes]


def under_the_limit(probes: Sequence[Probe]) -> Iterable[Probe]:
    """Yield, for a 32-bit build, each operator's first layout, its mx.np twin and its backward pass."""
    ranks = {"elements": 0, "axis": 1, "output": 2}
    giants = sorted((probe for probe in probes if probe.case in ranks), key=lambda probe: ranks[probe.case])
    in_nd = {probe.subject for probe in giants if not probe.call.spelling.numpy_mode}
    made = set()
    for probe in giants:
        is_twin = probe.call.spelling.numpy_mode and probe.subject in in_nd
        name = "np_" * is_twin + "under_limit" + "_backward" * bool(probe.trained)
        if (probe.subject, name) in made:
            continue
        made.add((probe.subject, name))
        if probe.cures:
            cures = (
                SliceBatch(_ON_SLICES, 16, it.slots) if isinstance(it, SliceBatch) else it
                for it in probe.cures
            )
            probe = changed(probe, cures=tuple(cures))
        yield changed(
            probe,
            case="under_limit",
            name=name,
            about="just under 2^31 elements" + ", through mx.np" * is_twin + ", backward" * probe.call.train,
            size=UNDER_2G,
            includes=probe.schedule.includes and f"{probe.subject}.under_limit",
            level="full-int32",
        )
