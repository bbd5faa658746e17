"""The catalogue of probes: those in the operators' entries, and those of no operator."""

from typing import Dict, Iterable, Sequence

from ..spec.cure import SliceBatch
from ..spec.probe import UNDER_2G, Probe
from . import scenarios
from .families import OPERATORS
from .probes import changed

_ON_SLICES = "Call it on slices of the batch."
# The standard level comes first, in this order: once a build has refused a giant input, the rest are skipped.
_FIRST = (
    "numpy_copy.elements",
    "numpy_copy.allocation",
    "batch_norm.training",
    "batch_norm.params",
    "batch_norm.allocation",
    "split_and_load.sparse",
    "allocator.release",
    "broadcast_add.output",
    "argmax.precision",
    "batch_norm.long_sum",
    "batch_norm.long_sum_channels_last",
    "softmax.float16",
    "topk.workspace",
    "dot.axis",
    "l2_normalization.axis",
    "convolution.axis",
    "pooling.axis",
)


def _under_the_limit(probes: Sequence[Probe]) -> Iterable[Probe]:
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


def _catalogue() -> Dict[str, Probe]:
    written = [*scenarios.PROBES, *(probe for entry in OPERATORS for probe in entry.probes())]
    by_id = {probe.id: probe for probe in (*written, *_under_the_limit(written))}
    return {**{name: by_id[name] for name in _FIRST}, **by_id}


PROBES = _catalogue()
