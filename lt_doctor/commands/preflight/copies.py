"""The memory that a declared tensor takes, and the copies that are made on its way into MXNet."""

from __future__ import annotations

from ...worker.spec.tensor import DTYPES, Tensor
from .footprint import Range

_INDEX_BYTES = 8  # MXNet keeps a sparse array's indices as int64


def resident_bytes(tensor: Tensor) -> Range:
    """Return the tensor's size as an NDArray, with the other arrays of its group."""
    others = tensor.origin.other_elements
    sizes = [_stored_bytes(tensor, dtype) + others * DTYPES[dtype].item_bytes for dtype in _dtypes(tensor)]
    return Range(min(sizes), max(sizes))


def conversion_bytes(tensor: Tensor) -> Range:
    """Return the further host memory at the peak of `nd.array`, which takes one array at a time."""
    resident = resident_bytes(tensor._replace(origin=tensor.origin._replace(other_elements=0)))
    if tensor.origin.kind == "ndarray":
        return Range(0, 0)
    if tensor.origin.kind == "shape":  # MXNet may make it in place, or copy it from a numpy array
        return Range(0, resident.high)
    own_dtype = tensor.origin.dtype or tensor.dtype
    peaks = [_stored_bytes(tensor, dtype) + _scratch_bytes(tensor, dtype) for dtype in _dtypes(tensor)]
    # An array is in memory already. A .npy file can be mapped, while a .npz file has to be read.
    loaded = 0 if tensor.origin.kind == "array" else _stored_bytes(tensor, own_dtype)
    least_loaded = _stored_bytes(tensor, own_dtype, index_bytes=4) if tensor.origin.kind == "npz" else 0
    return Range(min(peaks) - resident.low + least_loaded, max(peaks) - resident.high + loaded)


def _dtypes(tensor: Tensor) -> set[str]:
    """Return the dtypes that it may get: `nd.array` makes dense numpy data float32 unless told otherwise."""
    is_open = tensor.origin.kind in ("array", "npy", "npz") and tensor.origin.dtype is None
    return {tensor.dtype, "float32"} if is_open and tensor.storage == "default" else {tensor.dtype}


def _scratch_bytes(tensor: Tensor, dtype: str) -> int:
    """Return the size of the copy that numpy makes in the new dtype or order, before MXNet copies that."""
    if tensor.origin.reordered or dtype != (tensor.origin.dtype or tensor.dtype):
        return _stored_bytes(tensor, dtype)
    return 0 if tensor.storage == "default" else (tensor.stored_values or 0) * _INDEX_BYTES


def _stored_bytes(tensor: Tensor, dtype: str, index_bytes: int = _INDEX_BYTES) -> int:
    if tensor.storage == "default":
        return tensor.elements * DTYPES[dtype].item_bytes
    row_starts = tensor.shape[0] + 1 if tensor.storage == "csr" else 0
    return (tensor.stored_values or 0) * (DTYPES[dtype].item_bytes + index_bytes) + row_starts * index_bytes
