"""The one record of a tensor, and the one table of dtypes."""

from typing import Iterable, NamedTuple, Optional, Tuple

from .compat import Literal

Shape = Tuple[int, ...]
Storage = Literal["default", "csr", "row_sparse"]
Role = Literal["input", "parameter", "activation"]


class Dtype(NamedTuple):
    item_bytes: int
    exact_up_to: int  # it holds every whole number from 0 to here
    code: int  # as a symbol and MXNet's C API number it
    is_float: bool = False


DTYPES = {
    "float16": Dtype(2, 2**11, 2, is_float=True),
    "float32": Dtype(4, 2**24, 0, is_float=True),
    "float64": Dtype(8, 2**53, 1, is_float=True),
    "int8": Dtype(1, 2**7 - 1, 5),
    "uint8": Dtype(1, 2**8 - 1, 3),
    "int32": Dtype(4, 2**31 - 1, 4),
    "int64": Dtype(8, 2**63 - 1, 6),
    "bool": Dtype(1, 1, 7),
    "bfloat16": Dtype(2, 2**8, 12, is_float=True),
    "int16": Dtype(2, 2**15 - 1, 8),
    "uint16": Dtype(2, 2**16 - 1, 9),
    "uint32": Dtype(4, 2**32 - 1, 10),
    "uint64": Dtype(8, 2**64 - 1, 11),
}
DTYPE_NAMES = {dtype.code: name for name, dtype in DTYPES.items()}  # by MXNet's code


class Origin(NamedTuple):
    """Where a user's data is before MXNet has it."""

    # "shape" is only described. "array" is numpy's or scipy's, and "ndarray" MXNet's own. A "npy" file can
    # be mapped, while a "npz" file has to be read whole.
    kind: Literal["shape", "array", "ndarray", "npy", "npz"] = "shape"
    dtype: Optional[str] = None  # of an array or a file, where the user asks for another
    reordered: bool = False  # not in C order, or not CSR: conversion copies it once more
    # For a dense NDArray, whose memory is spent already: its device, as MXNet prints it, and its id().
    held: Optional[Tuple[str, int]] = None
    # Like arrays of an archive are declared as one, the largest of them.
    arrays: int = 1
    other_elements: int = 0  # of all but that one


class Tensor(NamedTuple):
    name: str = ""  # "data", "conv0_weight", "conv0_output"; "" if the user gave none
    shape: Shape = ()  # of a deferred parameter: empty, or with a 0 in it
    dtype: str = "float32"
    storage: Storage = "default"
    stored_values: Optional[int] = None  # of a sparse tensor, where known

    # As a user declared it.
    batch_axis: Optional[int] = 0  # None: it has no batch
    dtype_assumed: bool = False  # the user named none, so one that the model declares wins
    origin: Origin = Origin()

    # Its part in a model.
    role: Role = "input"
    layer: str = ""  # the layer that makes it; for a parameter, the first that uses it; an input's own name
    growth: float = 0.0  # its elements go as batch ** growth: 0 for a parameter, 2 for dot(u, u.T)
    gradient: Optional[Storage] = None  # how its gradient is stored; None if it is not trained

    @property
    def elements(self) -> int:
        return element_count(self.shape)

    @property
    def dense_bytes(self) -> int:
        return self.elements * DTYPES[self.dtype].item_bytes


def element_count(shape: Iterable[int]) -> int:
    """Return the product of the lengths, on a Python that has no math.prod too."""
    count = 1
    for length in shape:
        count *= length
    return count
