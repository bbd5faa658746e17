"""What an operator does with sparse inputs, found by a tiny call with the same attributes and storage.

MXNet decides by the attributes and by the pair of storage types. It tells of a dense copy only by a line on
standard error, once in each thread.
"""

import contextlib
import os
import tempfile
import threading
from typing import IO, Any, Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple, cast

from ...operators import domains, table
from ...spec.call import Call
from ...spec.tensor import Storage, Tensor, element_count
from .graph import SymbolNode, lengths_in, with_lengths
from .inference import NodeInference, RejectedError, UnknownOperatorError

_FALLBACK = b"Storage type fallback detected"
_SETTING = "MXNET_STORAGE_FALLBACK_LOG_VERBOSE"
_KEPT_UP_TO = 8  # a number this small may be an axis or a kernel, and stays as it is
_MOST_ELEMENTS = 2**22


class StorageUse(NamedTuple):
    outputs: List[Storage]  # the last stands for any after it
    falls_back: bool  # it copies its sparse inputs to dense


_DENSE = StorageUse(["default"], False)


def storage_of(
    mxnet: Any, operators: NodeInference, node: SymbolNode, inputs: Sequence[Tensor]
) -> StorageUse:
    """Return how a node stores its outputs, and whether it copies sparse inputs to dense in either pass."""
    chosen = table.lookup(node.operator).inference.storage(node.attributes)
    if chosen:
        return StorageUse([cast(Storage, chosen)], False)
    if all(tensor.storage == "default" for tensor in inputs):
        return _DENSE
    if node.operator == "Custom" or node.subgraphs:
        return _DENSE
    lengths = {n for tensor in inputs for n in tensor.shape} | set(lengths_in(node.attributes))
    # Where lengths depend on each other, as in a reshape, only the rows can be cut.
    for cut in (lengths, {n for tensor in inputs for n in tensor.shape[:1]}):
        stored = _observed(mxnet, operators, *_shortened(node, inputs, cut))
        if stored:
            return stored
    return _DENSE  # a dense copy is reported only where MXNet has told of one


def gradient_storage(node: SymbolNode, inputs: Sequence[Tensor], slot: int) -> Storage:
    """Return how MXNet stores the gradient of a node's input, where the choice is left to it."""
    unsaid = tuple(tensor._replace(gradient=None) for tensor in inputs)
    return domains.gradient_storage(Call(node.operator, node.attributes, unsaid), slot)


def _shortened(
    node: SymbolNode, inputs: Sequence[Tensor], lengths: Set[int]
) -> Tuple[SymbolNode, List[Tensor]]:
    """Return the call with those lengths cut. Equal lengths stay equal, and their order is kept."""
    short = {n: _KEPT_UP_TO + rank for rank, n in enumerate(sorted(n for n in lengths if n > _KEPT_UP_TO), 1)}
    tensors = [tensor._replace(shape=tuple(short.get(n, n) for n in tensor.shape)) for tensor in inputs]
    return node._replace(attributes=with_lengths(node.attributes, short)), tensors


def _observed(
    mxnet: Any, operators: NodeInference, node: SymbolNode, inputs: Sequence[Tensor]
) -> Optional[StorageUse]:
    shapes = [tensor.shape for tensor in inputs]
    try:
        outputs = operators.shapes(node, shapes)[1]
    except (RejectedError, UnknownOperatorError):
        return None
    if any(element_count(shape or ()) > _MOST_ELEMENTS for shape in (*shapes, *outputs)):
        return None
    found: List[Storage] = []

    def call() -> None:
        with contextlib.suppress(Exception):  # a call that fails is for a rehearsal to judge
            if operators.numpy_shapes:
                mxnet.set_np_shape(True)
            _call(mxnet, operators.alone(node), inputs, found)

    with _standard_error() as log:
        thread = threading.Thread(target=call)
        thread.start()
        thread.join()
        log.seek(0)
        return StorageUse(found, _FALLBACK in log.read()) if found else None


def _call(mxnet: Any, symbol: Any, inputs: Sequence[Tensor], found: List[Storage]) -> None:
    """Make the call, and add each output's storage to `found` before the wait, which may raise."""
    arrays: Dict[str, Any] = {}
    for slot, tensor in enumerate(inputs):
        array = mxnet.nd.ones(tensor.shape, dtype=tensor.dtype or "float32")
        arrays[f"input{slot}"] = array = (
            array if tensor.storage == "default" else array.tostype(tensor.storage)
        )
        if tensor.gradient:
            array.attach_grad(stype=tensor.gradient)
    is_trained = any(tensor.gradient for tensor in inputs)
    if not is_trained:  # or CachedOp refuses an operator that has no gradient, such as an optimizer's update
        symbol = mxnet.sym.Group([mxnet.sym.BlockGrad(output) for output in symbol])
    with mxnet.autograd.record() if is_trained else mxnet.autograd.pause():
        returned = mxnet.nd.CachedOp(symbol)(*(arrays[name] for name in symbol.list_inputs()))
    outputs = returned if isinstance(returned, (list, tuple)) else [returned]
    found += [output.stype for output in outputs]
    if is_trained:
        outputs[0].backward(mxnet.nd.ones(outputs[0].shape, dtype=outputs[0].dtype))
    for array in (*outputs, *(array.grad for array in arrays.values() if array.grad is not None)):
        array.wait_to_read()


@contextlib.contextmanager
def _standard_error() -> Iterator[IO[bytes]]:
    setting, kept = os.environ.pop(_SETTING, None), os.dup(2)
    with tempfile.TemporaryFile() as log:
        os.dup2(log.fileno(), 2)
        try:
            yield log
        finally:
            os.dup2(kept, 2)
            os.close(kept)
            if setting is not None:
                os.environ[_SETTING] = setting
