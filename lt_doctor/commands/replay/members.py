"""The .npy members of a recording, for a doctor that may have no NumPy."""

from __future__ import annotations

import array
import json
import re
import struct
import sys
import zipfile
from typing import IO, Iterator, NamedTuple

from ...worker.spec.recording import DESCRIPTION, Recording
from ...worker.spec.tensor import DTYPES, element_count

_MAGIC = b"\x93NUMPY"
_ALIGNMENT, _CHUNK_BYTES = 64, 2**20
_HEADER = re.compile(
    r"\{'descr': '([<|][a-zA-Z]\d{1,10})', 'fortran_order': False, 'shape': \(([\d, ]{0,700})\), \} *\n",
    re.ASCII,
)
_DTYPES = {
    f"{'|' if dtype.item_bytes == 1 else '<'}{name[0]}{dtype.item_bytes}": name
    for name, dtype in DTYPES.items()
    if name != "bfloat16"
}


class DamageError(Exception):
    """A recording is damaged. The message says how."""


class Header(NamedTuple):
    dtype: str  # "bytes" for a text
    shape: tuple[int, ...]


def read_header(file: IO[bytes], member: zipfile.ZipInfo) -> Header:
    """Read up to the values, and check that the member is as long as they need."""
    start = file.read(len(_MAGIC) + 4)
    has_magic = len(start) == len(_MAGIC) + 4 and start.startswith(_MAGIC + b"\x01\x00")
    text = file.read(struct.unpack("<H", start[-2:])[0]) if has_magic else b""
    found = _HEADER.fullmatch(text.decode("latin-1"))
    if not found or not (found[1] in _DTYPES or found[1].startswith("|S")):
        raise DamageError(f"{member.filename} is no plain array of numbers")
    shape = tuple(map(int, re.findall(r"\d+", found[2])))
    if len(start) + len(text) + element_count(shape) * int(found[1][2:]) != member.file_size:
        raise DamageError(f"{member.filename} is not as long as its shape needs")
    return Header(_DTYPES.get(found[1], "bytes"), shape)


def chunks(file: IO[bytes]) -> Iterator[bytes]:
    """Yield the rest of a member. At its end, zipfile verifies its checksum."""
    return iter(lambda: file.read(_CHUNK_BYTES), b"")


def read_indices(file: IO[bytes], count: int) -> array.array[int]:
    indices = array.array("q", file.read(8 * count))
    if sys.byteorder == "big":
        indices.byteswap()
    return indices


def add_description(path: str, recording: Recording) -> None:
    """Add it to the arrays in that file, as one string of bytes."""
    text = json.dumps(recording, separators=(",", ":")).encode()
    header = f"{{'descr': '|S{len(text)}', 'fortran_order': False, 'shape': (), }}".encode()
    header += b" " * (-(len(_MAGIC) + 5 + len(header)) % _ALIGNMENT) + b"\n"
    with zipfile.ZipFile(path, "a") as archive:
        whole = _MAGIC + b"\x01\x00" + struct.pack("<H", len(header)) + header + text
        archive.writestr(zipfile.ZipInfo(DESCRIPTION), whole, zipfile.ZIP_DEFLATED)
