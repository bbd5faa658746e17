"""A graph without its Custom operators, which are the job's own Python and exist in no worker.

The calls that they make are seen like any others. In the graph, their results become inputs.
"""

import json
import re
import sys
from typing import Any, Dict, List, Tuple

from ...guard_messages import Array, Message

_Entry = Tuple[int, int]  # a node's position, and which of its outputs


def has_callbacks(text: str) -> bool:
    """Return whether a symbol's JSON has a NumpyOp or an NDArrayOp, which hold addresses of this process."""
    return re.search(r'"op": "_(Native|NDArray)"', text) is not None


def cut_out(symbol: Any, question: Message) -> None:
    """Take them out of `question`, which asks about `symbol`, unless its shapes cannot be inferred."""
    graph = json.loads(question["symbol"])
    results = _results(symbol, question) if any(node["op"] == "Custom" for node in graph["nodes"]) else None
    if not results:
        return
    nodes: List[Any] = []
    moved: Dict[_Entry, int] = {}
    places: Dict[int, int] = {}

    def renumbered(entries: List[List[int]]) -> List[List[int]]:
        return [
            [moved[at, output], 0, 0] if (at, output) in moved else [places[at], output, 0]
            for at, output, *_ in entries
        ]

    heads = []
    for position, node in enumerate(graph["nodes"]):
        if node["op"] != "Custom":
            places[position] = len(nodes)
            nodes.append({**node, "inputs": renumbered(node["inputs"])})
            continue
        heads += renumbered(node["inputs"])
        for entry in sorted(entry for entry in results if entry[0] == position):
            name = f"result {len(moved) + 1} of a Custom operator"
            moved[entry] = len(nodes)
            nodes.append({"op": "null", "name": name, "inputs": []})
            question["names"].append(name)
            question["inputs"].append(results[entry])
            question["trained"].append(any(question["trained"]))
    variables = [at for at, node in enumerate(nodes) if node["op"] == "null"]
    question["record"] = {"custom_inputs": len(heads)}  # they come before the graph's own outputs
    heads += renumbered(graph["heads"])
    question["symbol"] = json.dumps(
        {"nodes": nodes, "arg_nodes": variables, "heads": heads, "attrs": graph.get("attrs", {})}
    )


def _results(symbol: Any, question: Message) -> Dict[_Entry, Array]:
    internals = symbol.get_internals()
    wanted = set(internals.list_arguments())
    given = {name: array for name, array in zip(question["names"], question["inputs"]) if name in wanted}
    try:
        shapes = internals.infer_shape(**{name: tuple(each["shape"]) for name, each in given.items()})[1]
        dtypes = internals.infer_type(**{name: each["dtype"] for name, each in given.items()})[1]
    except sys.modules["mxnet"].base.MXNetError:
        return {}
    graph, name_of = json.loads(internals.tojson()), sys.modules["numpy"].dtype
    return {
        (at, output): {"shape": list(shape), "dtype": name_of(dtype).name, "storage": "default", "gpu": None}
        for (at, output, *_), shape, dtype in zip(graph["heads"], shapes or (), dtypes or ())
        if graph["nodes"][at]["op"] == "Custom"
    }
