"""NDArrays in a plain .npz file, which is how a job's real values reach a worker.

An array's key is its number. A sparse one has its parts under "3.data", "3.indices" and "3.indptr".
"""

import sys
import zipfile
from typing import Any, Dict, Iterable, List, Sequence, Tuple

from ..spec.recording import PARTS as PARTS
from ..spec.tensor import Tensor


def save(path: str, arrays: Iterable[Any]) -> str:
    """Write them one at a time, so that no more than one is copied in memory. Return the path."""
    with zipfile.ZipFile(path, "w") as archive:
        for number, array in enumerate(arrays):
            write(archive, number, values_of(array))
    return path


def values_of(array: Any) -> Any:
    """Return the values of an NDArray as `load` gives them."""
    return tuple(getattr(array, name).asnumpy() for name in PARTS[array.stype]) or array.asnumpy()


def write(archive: zipfile.ZipFile, number: int, values: Any) -> None:
    is_sparse = isinstance(values, tuple)
    parts = (
        zip([f"{number}.{name}" for name in PARTS["csr"]], values) if is_sparse else [(str(number), values)]
    )
    for key, part in parts:
        with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
            sys.modules["numpy"].lib.format.write_array(file, part, allow_pickle=False)


def load(path: str, tensors: Sequence[Tensor], numbers: Sequence[int] = ()) -> List[Any]:
    """Return a NumPy array for each dense tensor, and the tuple of its parts for each sparse one."""
    with sys.modules["numpy"].load(path, allow_pickle=False) as archive:
        return [
            tuple(archive[f"{number}.{name}"] for name in PARTS[tensor.storage]) or archive[str(number)]
            for number, tensor in zip(numbers or range(len(tensors)), tensors)
        ]


def as_ndarray(tensor: Tensor, values: Any, context: Any) -> Any:
    """Return a new NDArray with values that `load` has given."""
    nd = sys.modules["mxnet"].nd
    if tensor.storage == "default":
        array = nd.NDArray(nd.ndarray._new_alloc_handle(tensor.shape, context, False, values.dtype))
        if tensor.elements:
            array._sync_copyfrom(values.reshape(tensor.shape))
        return array
    parts: Tuple[Any, ...] = values
    options: Dict[str, Any] = {"shape": tensor.shape, "dtype": tensor.dtype, "ctx": context}
    if not parts[0].size:
        return nd.sparse.zeros(tensor.storage, **options)
    return (nd.sparse.csr_matrix if tensor.storage == "csr" else nd.sparse.row_sparse_array)(parts, **options)
