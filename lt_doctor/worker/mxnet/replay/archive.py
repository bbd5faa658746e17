"""The arrays of a recording. A dense one is a NumPy array here, and a sparse one the tuple of its parts."""

import mmap
import struct
import zipfile
from typing import Any, List

import numpy

from ...spec.recording import PARTS, Recording, StoredArray, tensor_of
from ...spec.tensor import Tensor
from .. import array_files
from ..rehearsal import c_api
from ..steps import interpreter

_LOCAL_HEADER = struct.Struct("<26xHH")  # of a zip's member; the lengths of what follows it
_MAPPED_FROM_BYTES = 2**20


class TooLargeError(Exception):
    """The arrays take more bytes than they may."""


class Writer:
    def __init__(self, archive: zipfile.ZipFile, most_bytes: int) -> None:
        self.arrays: List[StoredArray] = []
        self._archive, self._left_bytes = archive, most_bytes

    def add(self, array: Any) -> int:
        """Write an NDArray, unless it is there already. Return its number."""
        if not hasattr(array.handle, "lt_number"):
            values, tensor = values_of(array), interpreter.tensor_of(array)
            self._left_bytes -= sum(each.nbytes for each in (values if PARTS[tensor.storage] else [values]))
            if self._left_bytes < 0:
                raise TooLargeError
            array.handle.lt_number = len(self.arrays)
            array_files.write(self._archive, len(self.arrays), values)
            self.arrays.append(
                {"shape": list(tensor.shape), "dtype": tensor.dtype, "storage": tensor.storage}
            )
        return int(array.handle.lt_number)


class Reader:
    """The arrays of a recording's file. It is trusted, since the doctor has checked it."""

    def __init__(self, path: str, recording: Recording) -> None:
        self.recording, self._path, self._archive = recording, path, zipfile.ZipFile(path)

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()

    def values(self, number: int) -> Any:
        tensor = tensor_of(self.recording, number)
        parts = tuple(self._unpacked(f"{number}.{name}.npy") for name in PARTS[tensor.storage])
        return parts or self._dense(f"{number}.npy", tensor)

    def dense(self, number: int) -> Any:
        return as_dense(self.values(number), tensor_of(self.recording, number))

    def _unpacked(self, name: str) -> Any:
        with self._archive.open(name) as file:
            return numpy.lib.format.read_array(file, allow_pickle=False)

    def _dense(self, name: str, tensor: Tensor) -> Any:
        member = self._archive.getinfo(name)
        if member.compress_type != zipfile.ZIP_STORED:
            return self._unpacked(name)
        # Past zipfile, which would copy it twice more and work out its checksum again.
        with open(self._path, "rb") as file:
            file.seek(member.header_offset)
            lengths = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
            file.seek(sum(lengths) + member.file_size - tensor.dense_bytes, 1)
            if tensor.dense_bytes < _MAPPED_FROM_BYTES:
                return numpy.frombuffer(file.read(tensor.dense_bytes), tensor.dtype).reshape(tensor.shape)
            skipped = file.tell() % mmap.ALLOCATIONGRANULARITY
            length, start = skipped + tensor.dense_bytes, file.tell() - skipped
            pages = mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=start)
        return numpy.frombuffer(pages, tensor.dtype, offset=skipped).reshape(tensor.shape)


def values_of(array: Any) -> Any:
    c_api.use_numpy_shapes(True)  # for scalars
    return array_files.values_of(array)


def as_dense(values: Any, tensor: Tensor) -> Any:
    if not isinstance(values, tuple):
        return values
    dense, (data, indices, *pointers) = numpy.zeros(tensor.shape, tensor.dtype), values
    if data.size and pointers:
        dense[numpy.repeat(numpy.arange(len(dense)), numpy.diff(pointers[0])), indices] = data
    elif data.size:
        dense[indices] = data
    return dense
