"""A recording's calls put together again, and run as the job ran them.

A call that is not made here is cut out. Its recorded outputs enter the step, and the gradients that it gave
back are heads of the backward pass. Graphs are built anew, so MXNet never reads a stranger's symbol.
"""

import collections
import json
import sys
import time
from typing import Any, Collection, Dict, List, Optional, Sequence, Set

import mxnet as mx
import numpy

from ...judge.compare import STEP_NEGLIGIBLE, STEP_TOLERANCE
from ...judge.directions import norm
from ...memory import instruments
from ...spec.call import GRAPH
from ...spec.recording import Recording, StoredCost, StoredGraph, Whole, call_of, number_of, tensor_of
from ...spec.step import ENTERING, Block, Head, Node, Source, Step, StepInput
from ..compat import load_symbol
from ..rehearsal import c_api
from ..steps import interpreter
from ..steps.whole import WholeStep
from .archive import Reader, as_dense, values_of
from .distance import distance

_MOST_DENSIFIED = 2**26  # elements
_MOST_PASSES, _ENOUGH_SECONDS = 5, 1.0


class Rebuilt:
    """The step of the calls that are made. Its sources are the recording's until `_source` moves them."""

    def __init__(self, reader: Reader, left_out: Collection[int]) -> None:
        self._reader, self._recording = reader, reader.recording
        calls = self._recording["calls"]
        self._made = {at for at in range(len(calls)) if at not in left_out}
        self._inputs: List[StepInput] = []
        self._nodes: List[Node] = []
        self._moved: Dict[Source, Source] = {}
        self.values: List[Any] = []
        # The numbers of the gradients that each array gets: from calls that are made, and from elsewhere.
        self._passed: Dict[Source, List[int]] = collections.defaultdict(list)
        seeds: Dict[Source, List[int]] = collections.defaultdict(list)
        self._last_uses: Dict[Source, int] = {}
        for head in self._recording["heads"]:
            seeds[_pair(head["source"])].append(head["gradient"])
        for position, call in enumerate(calls):
            for source, gradient in zip(map(_pair, call["inputs"]), call["input_gradients"]):
                if position in self._made:
                    self._last_uses[source] = position
                if gradient is not None:
                    (self._passed if position in self._made else seeds)[source].append(gradient)
        seeded = sorted(each for each in seeds if each[0] in self._made)
        outputs = ((at, k) for at in sorted(self._made) for k in range(len(calls[at]["outputs"])))
        self._heads = seeded or [each for each in outputs if each not in self._last_uses]
        self._last_uses.update(dict.fromkeys(self._heads, len(calls)))
        self._has_backward = bool(seeded)
        self._add_nodes()
        heads = tuple(
            Head(self._moved[each], self._seed(seeds[each]) if seeded else None) for each in self._heads
        )
        self.step = Step(tuple(self._inputs), tuple(self._as_executors()), heads, self._has_backward)

    def agrees(self, whole: WholeStep, passes: int) -> bool:
        """Return whether the results and the gradients are those that the calls had."""
        for source, array in zip(self._heads, whole.heads):
            if not self._is_near(array, [number_of(self._recording, source)], 1, 0):
                return False
        entered = {new[1]: old for old, new in self._moved.items() if new[0] == ENTERING}
        largest = max(
            (norm(values.astype("float64")) / values.size**0.5 for values in _stored(whole.gradients)),
            default=0,
        )
        return all(
            self._is_near(
                array, self._passed[entered[at]], passes if self._inputs[at].grad_req == "add" else 1, largest
            )
            for at, array in whole.gradients.items()
        )

    def _is_near(self, array: Any, terms: Sequence[int], times: int, largest: float) -> bool:
        values, tensor = values_of(array), interpreter.tensor_of(array)
        if tensor.storage != "default" and tensor.elements > _MOST_DENSIFIED:
            return True
        expected = self._sum(terms) * times if times > 1 else self._sum(terms)
        if expected.size != tensor.elements:
            return False
        apart = distance(as_dense(values, tensor), expected)
        least = STEP_NEGLIGIBLE.get(tensor.dtype, 0) * numpy.nan_to_num(largest) * tensor.elements**0.5
        return bool(apart.off <= STEP_TOLERANCE.get(tensor.dtype, 0) * apart.size + least)

    def _sum(self, numbers: Sequence[int]) -> Any:
        total = self._reader.dense(numbers[0])
        for number in numbers[1:]:
            total = total + self._reader.dense(number).reshape(total.shape)
        return total

    def _seed(self, numbers: Sequence[int]) -> Source:
        tensor = tensor_of(self._recording, numbers[0])._replace(storage="default")
        return self._enter(StepInput(tensor), self._sum(numbers))

    def _enter(self, entering: StepInput, values: Any) -> Source:
        self._inputs.append(entering)
        # A copy, since the pages of a mapped file would count toward the step's memory.
        self.values.append(values if isinstance(values, tuple) else numpy.array(values))
        return ENTERING, len(self._inputs) - 1

    def _source(self, source: Source) -> Source:
        if source not in self._moved:
            number = number_of(self._recording, source)
            tensor, gets_a_gradient = tensor_of(self._recording, number), source in self._passed
            entering = StepInput(tensor._replace(gradient="default" if gets_a_gradient else None))
            if source[0] == ENTERING:
                stored = self._recording["inputs"][source[1]]
                tensor = tensor._replace(
                    role="parameter" if stored["is_parameter"] else "input",
                    gradient=stored["gradient"] if gets_a_gradient else None,
                )
                entering = StepInput(tensor, stored["grad_req"])
            self._moved[source] = self._enter(entering, self._reader.values(number))
        return self._moved[source]

    def _add_nodes(self) -> None:
        graphs = {each["first_call"]: each for each in self._recording["graphs"]}
        position, calls = 0, self._recording["calls"]
        while position < len(calls):
            if position in graphs:
                self._add_graph(graphs[position])
            elif position in self._made:
                stored = calls[position]
                sources = tuple(self._source(_pair(each)) for each in stored["inputs"])
                self._moved.update(
                    ((position, at), (len(self._nodes), at)) for at in range(len(stored["outputs"]))
                )
                self._nodes.append(Node(call_of(self._recording, position), sources, stored["is_recorded"]))
            position += graphs[position]["call_count"] if position in graphs else 1

    def _add_graph(self, graph: StoredGraph) -> None:
        first, calls = graph["first_call"], self._recording["calls"]
        end = first + graph["call_count"]
        inside = [at for at in range(first, end) if at in self._made]
        outputs = [
            (at, output)
            for at in inside
            for output in range(len(calls[at]["outputs"]))
            if self._last_uses.get((at, output), 0) >= end
        ]
        if not outputs:
            return
        variables: Dict[str, Source] = {}
        text = _symbol(self._recording, inside, outputs, variables)
        c_api.use_numpy_shapes(calls[first]["numpy_shapes"])
        names = load_symbol(mx, text).list_inputs()
        sources = tuple(self._source(variables[name]) for name in names)
        parameters = {
            slot
            for slot, (kind, at) in enumerate(sources)
            if kind == ENTERING and self._inputs[at].tensor.role == "parameter"
        }
        flags = (
            ("data_indices", str([slot for slot in range(len(names)) if slot not in parameters])),
            ("param_indices", str(sorted(parameters))),
            ("static_alloc", str(graph["static_alloc"])),
            ("static_shape", str(graph["static_shape"])),
        )
        tensors = tuple(tensor_of(self._recording, number_of(self._recording, variables[n])) for n in names)
        call = call_of(self._recording, first)
        call = call._replace(
            operator=GRAPH, attributes={}, inputs=tensors, where=(call.where or "").rpartition(", ")[0]
        )
        self._moved.update((source, (len(self._nodes), at)) for at, source in enumerate(outputs))
        block = Block(text, tuple(names), flags, graph["is_executor"])
        self._nodes.append(Node(call, sources, calls[first]["is_recorded"], block))

    def _as_executors(self) -> List[Node]:
        """Return the nodes, with a hybridized block in the place of each executor that cannot be bound.

        An executor passes no gradient on, so in training it has to be the whole step.
        """
        can_bind = hasattr(mx.sym.Symbol, "bind") and (len(self._nodes) == 1 or not self._has_backward)
        return [
            node
            if can_bind or not node.block
            else node._replace(block=node.block._replace(is_executor=False))
            for node in self._nodes
        ]


def run(rebuilt: Rebuilt, gpu: Optional[int], passes: Optional[int]) -> Whole:
    """Run the step that often, or else as often as is quick. Its time is that of the quickest pass."""
    can_weigh = sys.platform == "linux" and gpu is None
    before_mib = instruments.reset_peak() if can_weigh else 0
    whole = WholeStep(rebuilt.step, rebuilt.values, gpu)
    times: List[float] = []
    least = 2 if any(each.grad_req == "add" for each in rebuilt.step.inputs) else 1
    while len(times) < (passes or _MOST_PASSES):
        started = time.perf_counter()
        whole.run()
        times.append(time.perf_counter() - started)
        if not passes and len(times) >= least and sum(times) > _ENOUGH_SECONDS:
            break
    peak_bytes = int((instruments.memory_mib("VmHWM") - before_mib) * 2**20) if can_weigh else None
    cost: StoredCost = {"passes": len(times), "seconds": min(times), "peak_bytes": peak_bytes}
    return {"cost": cost, "agrees": rebuilt.agrees(whole, len(times))}


def _pair(source: Sequence[int]) -> Source:
    return source[0], source[1]


def _stored(gradients: Dict[int, Any]) -> Any:
    arrays = (values_of(each) for each in gradients.values() if each.stype == "default")
    return (each for each in arrays if each.size)


def _symbol(
    recording: Recording, inside: Sequence[int], outputs: Sequence[Source], variables: Dict[str, Source]
) -> str:
    """Return the JSON of the graph of those calls, and put the source of each variable into `variables`."""
    nodes: List[Dict[str, Any]] = []
    entries: Dict[Source, List[int]] = {}
    taken: Set[str] = set()
    for position in inside:
        call = recording["calls"][position]
        for source in map(_pair, call["inputs"]):
            if source not in entries:
                entries[source], variables[f"x{len(nodes)}"] = [len(nodes), 0, 0], source
                nodes.append({"op": "null", "name": f"x{len(nodes)}", "inputs": []})
        inputs = [entries[_pair(source)] for source in call["inputs"]]
        entries.update(((position, at), [len(nodes), at, 0]) for at in range(len(call["outputs"])))
        layer = call["where"].rpartition(", ")[2]
        name = (
            layer
            if layer.isidentifier() and max(layer) < "\x80" and layer not in taken
            else f"call{position}"
        )
        taken.add(name)
        nodes.append({"op": call["operator"], "name": name, "attrs": call["attributes"], "inputs": inputs})
    return json.dumps(
        {
            "nodes": nodes,
            "arg_nodes": [at for at, node in enumerate(nodes) if node["op"] == "null"],
            "heads": [entries[source] for source in outputs],
            "attrs": {"mxnet_version": ["int", 10500]},
        }
    )
