"""Sizing a live job's graphs in the worker that rehearses them: one of its own would cost an import each."""

from ...spec.sizing import Graph, Sizing
from ..shapes.sizing import Sizer
from . import c_api


def size(traced: Graph, max_elements: int) -> Sizing:
    c_api.use_numpy_shapes(False)  # whatever the last rehearsal has needed
    return Sizer(traced, max_elements).at(None)
