"""The dtypes in a graph: of one node, and of the inputs for which the user named none."""

from typing import Callable, Dict, Iterable, List, Sequence, Tuple

from ...spec.tensor import Tensor
from .graph import NodeEntry, SymbolNode
from .inference import NodeInference

Inputs = Tuple[Tensor, ...]


def of_node(
    operators: NodeInference, node: SymbolNode, inputs: Sequence[Tensor]
) -> Tuple[List[str], List[str]]:
    """Return the dtypes that a node's inputs need, and those of its outputs."""
    given = [tensor.dtype or None for tensor in inputs]
    # A clash is for a rehearsal to judge. What follows it goes by the weights.
    weights = [dtype if tensor.role == "parameter" else None for tensor, dtype in zip(inputs, given)]
    for attempt in (given, weights, [dtype or "float32" for dtype in given]):
        inferred = operators.dtypes(node, attempt)
        if inferred and inferred[1]:
            return inferred
    return [""] * len(inputs), [next(filter(None, given), "float32")]


def count_clashes(operators: NodeInference, nodes: List[SymbolNode], variables: Dict[str, Tensor]) -> int:
    """Return how many nodes do not take the dtypes that reach them."""
    tensors: Dict[NodeEntry, Tensor] = {}
    count = 0
    for position, node in enumerate(nodes):
        if node.is_variable:
            tensors[position, 0] = variables[node.name]
            continue
        inputs = [tensors.get(entry, Tensor(dtype="")) for entry in node.inputs]
        count += operators.dtypes(node, [tensor.dtype or None for tensor in inputs]) is None
        for index, dtype in enumerate(of_node(operators, node, inputs)[1]):
            tensors[position, index] = Tensor(dtype=dtype, role="activation")
    return count


def settled(inputs: Inputs, parameters: Iterable[Tensor], clashes: Callable[[Inputs], int]) -> Inputs:
    """Return the inputs in the dtype that the model was cast to, but only where they must be: ids stay."""
    assumed = [at for at, tensor in enumerate(inputs) if tensor.dtype_assumed]
    casts = sorted({tensor.dtype for tensor in parameters if "float" in tensor.dtype} - {"float32"})
    if not (assumed and casts):
        return inputs
    best, fewest = inputs, clashes(inputs)
    for dtype in casts:
        cast = tuple(each._replace(dtype=dtype) if each.dtype_assumed else each for each in inputs)
        count = fewest and clashes(cast)
        if count < fewest:
            best, fewest = cast, count
    for at in assumed:
        spared = (*best[:at], inputs[at], *best[at + 1 :])
        if spared not in (best, inputs) and clashes(spared) <= fewest:
            best = spared
    return best
