"""The table of probes, one file a family of operators. The doctor reads it too, so: no numpy here."""

from typing import Dict

from ...spec.probe import Probe
from . import (
    attention,
    counting,
    creation,
    elementwise,
    images,
    indexing,
    layers,
    layout,
    precision,
    products,
    reductions,
    reported,
    sampling,
    updates,
)
from .kinds import under_the_limit

_FAMILIES = (reported, precision, creation, sampling, elementwise, reductions, counting, products)
_WRITTEN = [
    probe
    for family in (*_FAMILIES, indexing, layout, layers, images, attention, updates)
    for probe in family.PROBES
]

PROBES: Dict[str, Probe] = {probe.id: probe for probe in (*_WRITTEN, *under_the_limit(_WRITTEN))}
