"""What `.npy` and `.npz` files hold, from their headers. No data is loaded, and nothing is unpickled."""

from __future__ import annotations

import ast
import functools
import math
import os
import re
import stat
import struct
import zipfile
import zlib
from typing import IO, Literal, NamedTuple

from ...errors import InputError
from ...worker.spec.tensor import DTYPES, Origin, Tensor
from .array_groups import grouped
from .notation import as_shape, parse_dtype

MAX_HEADER_BYTES = 10_000  # numpy's own limit
MAX_ARRAYS = 250_000  # in one archive
_NPY_MAGIC = b"\x93NUMPY"
_ZIP_MAGIC = b"PK"
_MXNET_MAGIC = b"\x12\x01\0\0"
# An archive of over 65,535 members ends with this record, then 42 bytes and a comment: the mark, the count.
_ZIP64_END, _ZIP64_END_MARK, _ZIP_TAIL_BYTES = struct.Struct("<4s28xQ"), b"PK\x06\x06", 2**16 + 98
# What `scipy.sparse.save_npz` writes: these, and the index arrays of one of its formats.
_SCIPY_MEMBERS = {"format", "shape", "data"}
_SCIPY_INDICES = {
    **dict.fromkeys((b"csr", b"csc", b"bsr"), ({"indices", "indptr"},)),
    b"dia": ({"offsets"},),
    b"coo": ({"row", "col"}, {"coords"}),
}


class _Header(NamedTuple):
    descr: str  # numpy's type code, as in "<f4"
    fortran_order: bool
    shape: tuple[int, ...]
    item_bytes: int | None  # None for pickled objects and records

    @property
    def holds_numbers(self) -> bool:
        return self.descr.lstrip("<>|=")[:1] in ("f", "i", "u", "b")


def read_headers(path: str | os.PathLike[str]) -> list[Tensor]:
    """Return the arrays of numbers in the file. Where there are many, similar ones are grouped.

    An archive's strings and objects cannot become tensors.
    """
    shown = os.fspath(path)
    name = os.path.basename(shown)
    try:
        status = os.stat(os.path.expanduser(shown))
        if not stat.S_ISREG(status.st_mode):
            raise InputError("this is a folder or a pipe. Name a .npy or .npz file.")
        with open(os.path.expanduser(shown), "rb") as file:
            magic = file.read(len(_NPY_MAGIC))
            file.seek(0)
            if magic.startswith(_ZIP_MAGIC):
                return _archive(file, name)
            if magic.startswith(_MXNET_MAGIC):
                raise InputError(
                    "this file is from mx.nd.save, not a .npy or .npz. Declare its shapes instead."
                )
            return [_dense(name, _header(file, status.st_size), "npy")]
    except OSError as error:
        raise InputError(f"{shown}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError(f"{shown}: this .npz file is truncated or damaged.") from None
    except (NotImplementedError, RuntimeError):
        raise InputError(
            f"{shown}: this archive is encrypted, or compressed in a way numpy can't read."
        ) from None
    except ValueError as error:
        raise InputError(f"{shown}: {error}") from None


def _archive(file: IO[bytes], name: str) -> list[Tensor]:
    _check_count(_stated_count(file))  # first, since reading a long list of members takes seconds
    with zipfile.ZipFile(file) as archive:
        _check_count(len(archive.infolist()))
        headers = {}
        for member in archive.infolist():
            if member.filename.endswith(".npy") and not member.filename.startswith("__MACOSX/"):
                with archive.open(member) as stream:
                    headers[member.filename[: -len(".npy")]] = _header(stream, member.file_size)
        if not headers:
            raise InputError("this archive holds no .npy arrays.")
        parts = _scipy_parts(archive, headers)
        sparse = [_sparse(name, archive, headers["data"])] if parts else []
    numeric = {key: header for key, header in headers.items() if header.holds_numbers and key not in parts}
    # With no numbers at all, the first array's own complaint is the one to give.
    dense = numeric if numeric or sparse else headers
    tensors = {header: _dense("", header, "npz") for header in dict.fromkeys(dense.values())}
    return [*sparse, *grouped(name, [(key, tensors[header]) for key, header in dense.items()])]


def _stated_count(file: IO[bytes]) -> int:
    """Return the count of members that the archive states if it has over 65,535, and otherwise 0."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - _ZIP_TAIL_BYTES))
    tail = file.read()
    # A member's own bytes may hold the mark, so go by its place before the last record.
    start = tail.rfind(b"PK\x05\x06") - 76
    mark, count = _ZIP64_END.unpack_from(tail, start) if start >= 0 else (b"", 0)
    return count if mark == _ZIP64_END_MARK else 0


def _check_count(members: int) -> None:
    if members > MAX_ARRAYS:
        raise InputError(
            f"this archive has {members:,} members, and at most {MAX_ARRAYS:,} are read. "
            "Declare the data's shape instead."
        )


def _scipy_parts(archive: zipfile.ZipFile, headers: dict[str, _Header]) -> set[str]:
    """Return the members that make up a sparse array. None do, unless scipy would load them as one."""
    if not headers.keys() >= _SCIPY_MEMBERS or math.prod(headers["format"].shape) != 1:
        return set()
    indices = (each for each in _SCIPY_INDICES.get(_layout(archive), ()) if headers.keys() >= each)
    return next(({*_SCIPY_MEMBERS, *each, "_is_array"} for each in indices), set())


def _layout(archive: zipfile.ZipFile) -> bytes:
    """Return the sparse format, as in b"csr", whether it was saved as bytes or as text."""
    return _small_array(archive, "format.npy")[1].replace(b"\0", b"")


def _dense(name: str, header: _Header, kind: Literal["npy", "npz"]) -> Tensor:
    if header.descr == "|O":
        raise InputError("it holds pickled objects, which are never loaded. Save an array of numbers.")
    if not header.holds_numbers:
        raise InputError(f"it holds text, records or other values ({header.descr}) that no tensor can.")
    reordered = header.fortran_order or header.descr.startswith(">")
    return Tensor(name, header.shape, parse_dtype(header.descr), origin=Origin(kind, reordered=reordered))


def _sparse(name: str, archive: zipfile.ZipFile, values: _Header) -> Tensor:
    """Return the tensor that `scipy.sparse.save_npz` saved, whose shape and format are small arrays."""
    header, raw = _small_array(archive, "shape.npy")
    if header.shape != (2,) or not header.holds_numbers or "int" not in parse_dtype(header.descr):
        raise InputError("its sparse array does not have two dimensions.")
    width = DTYPES[parse_dtype(header.descr)].item_bytes
    big = header.descr.startswith(">")
    shape = as_shape(int.from_bytes(raw[at : at + width], "big" if big else "little") for at in (0, width))
    return _dense(name, values, "npz")._replace(
        shape=shape,
        storage="csr",
        stored_values=math.prod(values.shape),
        origin=Origin("npz", reordered=_layout(archive) != b"csr"),
    )


def _small_array(archive: zipfile.ZipFile, member: str) -> tuple[_Header, bytes]:
    with archive.open(member) as stream:
        return _header(stream, archive.getinfo(member).file_size), stream.read(64)


def _header(stream: IO[bytes], size_bytes: int) -> _Header:
    """Read up to where the values start, and check that all of them follow."""
    start = stream.read(len(_NPY_MAGIC) + 2)
    if not start:
        raise InputError("this file is empty.")
    if not _NPY_MAGIC.startswith(start[: len(_NPY_MAGIC)]):
        raise InputError("this is not a .npy or .npz file. For other data, declare its shape.")
    width = 2 if start[-2:-1] == b"\x01" else 4
    length = int.from_bytes(stream.read(width), "little")
    offset = len(_NPY_MAGIC) + 2 + width + length
    if length > MAX_HEADER_BYTES:
        raise InputError(f"its header is longer than {MAX_HEADER_BYTES:,} bytes, which numpy refuses too.")
    if size_bytes < offset:
        raise InputError("this file is truncated: it ends inside its header.")
    header = _parse_header(stream.read(length).decode("latin-1"))
    needed_bytes = offset + math.prod(header.shape) * (header.item_bytes or 0)
    if size_bytes < needed_bytes:
        raise InputError(f"this file is truncated: it has {size_bytes:,} of {needed_bytes:,} bytes.")
    return header


@functools.lru_cache(maxsize=4096)  # the arrays of a large archive share a few headers
def _parse_header(text: str) -> _Header:
    try:
        # Python 2 wrote long integers with an L.
        fields = ast.literal_eval(re.sub(r"(?<=\d)L\b", "", text).strip())
        descr, shape = fields["descr"], tuple(fields["shape"])
        if not all(type(n) is int and 0 <= n < 2**63 for n in shape):
            raise ValueError(shape)
        descr = descr if isinstance(descr, str) else "records"
        code = re.fullmatch(r"[<>|=]?[fiubc](\d{1,2})", descr)
        return _Header(descr, bool(fields["fortran_order"]), shape, int(code[1]) if code else None)
    except (ValueError, SyntaxError, TypeError, KeyError, RecursionError, MemoryError):
        raise InputError("its header is damaged.") from None
