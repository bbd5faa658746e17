"""Where in a job a call is made: the user's line, a library's, and the one that built its graph's node."""

import functools
from typing import Mapping, Optional

from .compat import TypedDict


class Place(TypedDict):
    words: str  # as a finding's evidence says it
    name: str  # as `--ignore` takes it: its lines and its layer, with commas between


@functools.lru_cache(maxsize=1024)  # a graph's many nodes share a few lines
def of_a_line(where: str, library: str = "") -> Place:
    """Return the user's line, after that of the library which it has called, if there is one."""
    lines = [library, where] if library and not where.endswith(library) else [where]
    return {"words": ", called from ".join(lines), "name": ", ".join(lines)}


def of_a_layer(called: Place, layer: str, built_at: Optional[Mapping[str, Place]]) -> Place:
    """Return the place of a node of the graph that is run from `called`. With no layer, that is `called`."""
    built = (built_at or {}).get(layer, called)
    if built != called:
        return {
            "words": f"{built['words']} ({layer}), run from {called['words']}",
            "name": f"{built['name']}, {layer}, {called['name']}",
        }
    return {"words": f"{called['words']}, {layer}", "name": f"{called['name']}, {layer}"} if layer else called
