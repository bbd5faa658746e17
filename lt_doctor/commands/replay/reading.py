"""Opening a recording. It may be a stranger's, so all of it is checked before a worker reads any."""

from __future__ import annotations

import contextlib
import functools
import json
import operator
import os
import pkgutil
import re
import stat
import struct
import zipfile
import zlib
from typing import Any, Callable, Iterator, Sequence, cast

import fastjsonschema

from ... import files
from ...errors import InputError
from ...units import MIB, format_bytes
from ...worker.spec.recording import DESCRIPTION, FORMAT, PARTS, VERSION, Recording, StoredArray, number_of
from ...worker.spec.step import ENTERING
from ...worker.spec.tensor import element_count
from . import members
from .members import DamageError

_MOST_DESCRIPTION_BYTES, _MOST_NESTING = 256 * MIB, 8
_FOREIGN = "it is not a recording. `lt-doctor run --record FILE.npz` writes one"
# What zipfile raises for a file that is not as it says.
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    RuntimeError,
    ValueError,
    OverflowError,
)
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # NumPy's. The others unpack with no bound.


class _RefusedError(Exception):
    """A file that may be sound cannot be replayed. The message says why."""


def read(path: str, room_bytes: int) -> Recording:
    """Return the description, once each array has the dtype and the shape that it gives. Raise InputError."""
    with _opened(path) as archive:
        if DESCRIPTION not in archive.NameToInfo:
            raise _RefusedError(_FOREIGN)
        total_bytes = sum(member.file_size for member in archive.infolist())
        if total_bytes > room_bytes:
            sizes = f"{format_bytes(total_bytes)}, and there is room for {format_bytes(room_bytes)}"
            raise _RefusedError(f"it unpacks to {sizes}")
        if len(archive.NameToInfo) != len(archive.infolist()):
            raise DamageError("two of its arrays have one name")
        if any(member.compress_type not in _METHODS for member in archive.infolist()):
            raise _RefusedError("it has been packed again, with a compression that NumPy does not use")
        recording = _description(archive)
        _check_references(recording)
        for number, stored in enumerate(recording["arrays"]):
            _check_array(archive, number, stored)
        return recording


def verify_checksums(path: str) -> None:
    """Read all the values, which takes a while. Raise InputError if one has changed."""
    with _opened(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                if sum(map(len, members.chunks(file))) != member.file_size:
                    raise DamageError("one of its arrays is cut short")


@contextlib.contextmanager
def _opened(path: str) -> Iterator[zipfile.ZipFile]:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise _RefusedError("it is a folder or a stream, not a file")
        with open(path, "rb") as file:
            if file.read(2) != b"PK":
                raise _RefusedError(_FOREIGN if file.tell() else "it is empty")
            if not zipfile.is_zipfile(file):
                raise _RefusedError("it is cut short or damaged. Copy it again, as a binary file")
            with zipfile.ZipFile(file) as archive:
                yield archive
        return
    except _RefusedError as error:
        problem = str(error)
    except (DamageError, *_ZIP_ERRORS) as error:
        problem = f"it is damaged: {str(error).rstrip('.')[:200] or 'it ends too early'}"
    except OSError as error:
        problem = error.strerror or "it is damaged"
    said = "".join(each if each.isprintable() else " " for each in problem)
    raise InputError(f"Cannot replay {path}: {said}.")


def _description(archive: zipfile.ZipFile) -> Recording:
    member = archive.getinfo(DESCRIPTION)
    if member.file_size > _MOST_DESCRIPTION_BYTES:
        raise _RefusedError(f"its description unpacks to {format_bytes(member.file_size)}")
    with archive.open(member) as file:
        try:
            header = members.read_header(file, member)
            text = file.read(member.file_size).decode() if header == ("bytes", ()) else ""
            data: Any = files.read_json(text, _MOST_NESTING)[0]
        except (DamageError, ValueError):
            raise _RefusedError("it is not a recording, or its description is damaged") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise _RefusedError(_FOREIGN)
    if type(data.get("version")) is int and data["version"] > VERSION:
        versions = f"format {data['version']}, and this release reads format {VERSION}"
        raise _RefusedError(f"it is in {versions}. Upgrade lt-doctor")
    try:
        _validator()(data)
    except fastjsonschema.JsonSchemaValueException as error:
        raise DamageError(re.sub(r"^data", "description", error.message)) from None
    if not _is_plain(data):
        raise DamageError("its description holds a number or a character of the wrong kind")
    return cast(Recording, data)


@functools.lru_cache(maxsize=None)
def _validator() -> Callable[[object], object]:
    schema = json.loads(pkgutil.get_data("lt_doctor", "recording.schema.json") or b"")
    validate: Callable[[object], object] = fastjsonschema.compile(schema)
    return validate


def _is_plain(value: Any, key: str = "") -> bool:
    """Return whether it is free of what a schema lets pass: 1.0 for 1, NaN, and half a character."""
    if isinstance(value, dict):
        return all(_is_plain(name) and _is_plain(item, name) for name, item in value.items())
    if isinstance(value, list):
        return all(map(_is_plain, value))
    if isinstance(value, str):
        return value.isascii() or not re.search("[\ud800-\udbff]", value)
    return not isinstance(value, float) or (key == "seconds" and value == value)


def _check_references(recording: Recording) -> None:
    """Check that each number names an array that fits there, and each source comes before its use."""
    arrays, calls = recording["arrays"], recording["calls"]

    def elements(number: int) -> int:
        if number >= len(arrays):
            raise DamageError(f"it has no array {number}")
        return element_count(arrays[number]["shape"])

    def number(source: list[int], before: int) -> int:
        position, at = source
        if position < before:
            count = len(recording["inputs"] if position == ENTERING else calls[position]["outputs"])
            if 0 <= at < count:
                return number_of(recording, source)
        raise DamageError(f"call {before} takes an array that nothing has made")

    def check_alike(numbers: Sequence[int], others: Sequence[int | None], what: str) -> None:
        sizes = list(map(elements, numbers))
        fits = all(other is None or elements(other) == size for size, other in zip(sizes, others))
        if len(numbers) != len(others) or not fits:
            raise DamageError(f"the arrays of {what} do not fit each other")

    for entering in recording["inputs"]:
        elements(entering["array"])
    for position, call in enumerate(calls):
        inputs = [number(source, position) for source in call["inputs"]]
        check_alike(call["outputs"], call["output_gradients"], f"call {position}")
        check_alike(inputs, call["input_gradients"], f"call {position}")
        check_alike(inputs, call["updated_inputs"], f"call {position}")
        with_gradients = {slot for slot, each in enumerate(call["input_gradients"]) if each is not None}
        if not with_gradients <= set(call["trained_inputs"]) <= set(range(len(inputs))):
            raise DamageError(f"call {position} has a gradient for an input that it does not train")
    for head in recording["heads"]:
        check_alike([number(head["source"], len(calls))], [head["gradient"]], "a head")
    end = 0
    for graph in recording["graphs"]:
        if not end <= graph["first_call"] <= len(calls) - graph["call_count"]:
            raise DamageError("its graphs overlap, or hold calls that it lacks")
        end = graph["first_call"] + graph["call_count"]


def _check_array(archive: zipfile.ZipFile, number: int, stored: StoredArray) -> None:
    def header_of(name: str) -> tuple[members.Header, Sequence[int]]:
        if name not in archive.NameToInfo:
            raise DamageError(f"it lacks {name}")
        with archive.open(name) as file:
            header = members.read_header(file, archive.getinfo(name))
            is_indices = name.endswith((".indices.npy", ".indptr.npy"))
            if is_indices and (header.dtype, len(header.shape)) != ("int64", 1):
                raise DamageError(f"{name} is no list of indices")
            return header, members.read_indices(file, header.shape[0]) if is_indices else ()

    shape, storage = tuple(stored["shape"]), stored["storage"]
    (header, _), *others = map(
        header_of, [f"{number}.{part}.npy" for part in PARTS[storage]] or [f"{number}.npy"]
    )
    if storage == "default":
        fits = header.shape == shape
    else:
        fits = _is_sparse(shape, header.shape, *(indices for _, indices in others))
    if not fits or header.dtype != stored["dtype"]:
        raise DamageError(f"array {number} is not what the description says")


def _is_sparse(
    shape: tuple[int, ...], data: tuple[int, ...], indices: Sequence[int], starts: Sequence[int] | None = None
) -> bool:
    """Return whether the parts make an array of that shape. MXNet takes their indices on trust."""
    if not shape or (starts is not None and len(shape) != 2):
        return False
    if not indices:
        return element_count(data) == 0
    if min(indices) < 0 or max(indices) >= shape[0 if starts is None else 1]:
        return False
    if starts is None:
        return data == (len(indices), *shape[1:])
    is_framed = len(starts) == shape[0] + 1 and (starts[0], starts[-1]) == (0, len(indices))
    return data == (len(indices),) and is_framed and all(map(operator.le, starts, starts[1:]))
