"""What a user declares, from text, tuples and live arrays, without importing their libraries."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, List, Literal, Mapping, NamedTuple, Sequence, Union

from ...errors import InputError
from ...units import parse_count
from ...worker.spec.tensor import Origin, Storage, Tensor
from .notation import as_shape, parse_dtype, parse_shape

if TYPE_CHECKING:
    from typing_extensions import TypeGuard

# A position in a list of tensors, None where None is passed, or a list of those.
Nest = Union[int, None, List["Nest"]]
MAX_NESTING = 16

_STORAGES: dict[str, Storage] = {"csr": "csr", "dense": "default", "default": "default"}


class Argument(NamedTuple):
    """One of the things that a model or its loss is called with."""

    name: str  # "" if the user gave none
    nest: Nest
    # "label" where its source says so, "likely label" for the last item of a DataLoader's batch.
    part: Literal["input", "label", "likely label"] = "input"


class Feed(NamedTuple):
    """Tensors, and how they are passed."""

    tensors: list[Tensor]
    arguments: list[Argument]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, tensors: Sequence[Tensor]) -> Feed:
        return cls(list(tensors), [Argument(tensor.name, at) for at, tensor in enumerate(tensors)])


def declare_all(given: object) -> list[Tensor]:
    """Return the tensors of one declaration, a list of them, or a dict by name. Lists may be nested."""
    return declare_feed(given).tensors


def declare_feed(given: object, dtype: object = None) -> Feed:
    feed = Feed([], [])
    if given is None:
        return feed
    items: list[tuple[str, Any]]
    if isinstance(given, Mapping):
        items = [(str(name), item) for name, item in given.items()]
    else:
        items = [("", item) for item in (given if _is_several(given) else [given])]
    for name, item in items:
        if _is_several(item) or item is None:
            feed.arguments.append(Argument(name, _nested(item, name, dtype, feed.tensors, 1)))
            continue
        for tensor in _declare(item, name, dtype):
            feed.arguments.append(Argument(tensor.name, len(feed.tensors)))
            feed.tensors.append(tensor)
    return feed


def positions_in(nest: Nest) -> list[int]:
    if isinstance(nest, list):
        return [position for each in nest for position in positions_in(each)]
    return [] if nest is None else [nest]


def _nested(item: Any, name: str, dtype: object, tensors: list[Tensor], depth: int) -> Nest:
    """Add the item's tensors to `tensors`, and return their positions, nested as the item is."""
    if item is None:
        return None
    if depth > MAX_NESTING:
        raise InputError(f"Lists of tensors may be nested at most {MAX_NESTING} deep.")
    if _is_several(item):
        return [
            _nested(each, name and f"{name}_{at}", dtype, tensors, depth + 1) for at, each in enumerate(item)
        ]
    start = len(tensors)
    tensors += _declare(item, name, dtype)
    return start if len(tensors) == start + 1 else list(range(start, len(tensors)))


def _is_several(item: Any) -> TypeGuard[Sequence[Any]]:
    return isinstance(item, (list, tuple)) and not _is_one_tensor(item)


def declare_file(path: str | os.PathLike[str], dtype: object = None) -> list[Tensor]:
    from .data_files import read_headers  # here, since zipfile takes a tenth of a warm pre-flight's time

    return [converted(each, dtype) for each in read_headers(path)]


def parse_tensor(text: str, dtype: object = None) -> Tensor:
    """Return the tensor for a text of the form `[NAME=]SHAPE[:DTYPE][:csr[=STORED_VALUES]]`."""
    # A name may hold a colon, as in "input:0".
    name, equals, rest = text.partition("=")
    if not equals or (":" in name and name.rpartition(":")[2].strip().lower() in ("csr", "nnz")):
        name, rest = "", text
    shape, *qualifiers = rest.split(":")
    return _qualified(_shaped(parse_shape(shape), dtype)._replace(name=name.strip()), qualifiers)


def with_batch_axes(inputs: list[Tensor], axes: Mapping[str, int | None]) -> list[Tensor]:
    """Set the inputs' batch axes. `axes` has them by name, where "" is all the others."""
    names = [tensor.name for tensor in inputs]
    for name in axes:
        if name and name not in names:
            known = ", ".join(filter(None, names)) or "unnamed"
            raise InputError(f"A batch axis is given for {name!r}, but the inputs are {known}.")
    placed = []
    for tensor in inputs:
        count = len(tensor.shape)
        axis = axes.get(tensor.name, axes.get("", tensor.batch_axis)) if count else None
        if axis is not None and not (isinstance(axis, int) and -count <= axis < count):
            raise InputError(f"Input {tensor.name or tensor.shape} has no axis {axis!r} to hold the batch.")
        placed.append(tensor._replace(batch_axis=None if axis is None else axis % count))
    return placed


def _declare(item: Any, name: str, dtype: object) -> list[Tensor]:
    if isinstance(item, os.PathLike) or (isinstance(item, str) and item.lower().endswith((".npy", ".npz"))):
        found = declare_file(item, dtype)
        return [found[0]._replace(name=name)] if name and len(found) == 1 else found
    tensor = _one(item, dtype)
    return [tensor._replace(name=name or tensor.name)]


def converted(tensor: Tensor, dtype: object) -> Tensor:
    """Return the tensor as data that is to become an NDArray of that dtype."""
    if dtype is None or tensor.origin.kind == "ndarray":
        return tensor
    return tensor._replace(dtype=parse_dtype(dtype), origin=tensor.origin._replace(dtype=tensor.dtype))


def _one(item: Any, dtype: object) -> Tensor:
    if isinstance(item, str):
        return parse_tensor(item, dtype)
    if hasattr(item, "layout") and hasattr(item, "name"):
        return _from_description(item)
    if isinstance(item, (list, tuple)):
        if _is_named(item):
            return _one(item[1] if len(item) == 2 else item[1:], dtype)._replace(name=item[0])
        if _is_qualified(item):
            return _qualified(_shaped(as_shape(item[0]), dtype), item[1:])
        return _shaped(as_shape(item), dtype)
    if _is_number(item):
        return _shaped(as_shape([item]), dtype)
    if hasattr(item, "shape") and hasattr(item, "dtype"):
        return converted(_from_array(item), dtype)
    if hasattr(item, "__next__"):
        raise InputError(
            f"A {type(item).__name__} cannot be read without moving it. Give its DataLoader, or one batch."
        )
    hint = ""
    if any(hasattr(item, name) for name in ("_batch_sampler", "provide_data")):
        hint = " Give it by itself, and not in a list or a dict."
    elif hasattr(item, "transform_first"):
        hint = " Give its DataLoader."
    raise InputError(f"Expected a shape, an array or a DataDesc, and got {kind_of(item)}.{hint}")


def kind_of(given: object) -> str:
    """Return the object's type in words, for a message about a wrong argument."""
    if isinstance(given, type):
        return f"the class {given.__name__} itself"
    name = type(given).__name__
    return f"{'an' if name[0] in 'AEIOaeio' else 'a'} {name}"


def _shaped(shape: tuple[int, ...], dtype: object) -> Tensor:
    return Tensor("", shape, parse_dtype("float32" if dtype is None else dtype), dtype_assumed=dtype is None)


def _from_description(description: Any) -> Tensor:
    """Return the tensor of an `mx.io.DataDesc`, whose layout has an N where the batch is."""
    axis = (description.layout or "N").find("N")
    shape, dtype = as_shape(description.shape), parse_dtype(description.dtype)
    return Tensor(description.name, shape, dtype, batch_axis=axis if axis >= 0 else None)


def _from_array(array: Any) -> Tensor:
    tensor = Tensor("", tuple(map(int, array.shape)), parse_dtype(array.dtype))
    if hasattr(array, "wait_to_read"):
        # Counting a sparse NDArray's values would copy them, and its memory is spent already.
        storage: Storage = getattr(array, "stype", "default")
        device = str(getattr(array, "ctx", None) or array.context)
        held = (device, id(array)) if storage == "default" else None
        return tensor._replace(storage=storage, origin=Origin("ndarray", held=held))
    if hasattr(array, "tocsr"):
        origin = Origin("array", reordered=array.format != "csr")
        return tensor._replace(storage="csr", stored_values=int(array.nnz), origin=origin)
    is_in_order = getattr(getattr(array, "flags", None), "c_contiguous", True)
    return tensor._replace(origin=Origin("array", reordered=not is_in_order))


def _qualified(tensor: Tensor, qualifiers: Any) -> Tensor:
    dtypes = set()
    for qualifier in qualifiers:
        word, equals, count = str(qualifier).strip().lower().partition("=")
        if equals and word.strip() in ("csr", "nnz"):
            tensor = tensor._replace(storage="csr", stored_values=parse_count(count))
        elif word in _STORAGES:
            tensor = tensor._replace(storage=_STORAGES[word])
        else:
            tensor = tensor._replace(dtype=parse_dtype(qualifier), dtype_assumed=False)
            dtypes.add(tensor.dtype)
    if len(dtypes) > 1:
        raise InputError(f"Shape {tensor.shape} is given two dtypes: {' and '.join(sorted(dtypes))}.")
    if tensor.storage == "csr" and len(tensor.shape) != 2:
        raise InputError(f"Shape {tensor.shape}: a CSR array has two dimensions.")
    if (tensor.stored_values or 0) > tensor.elements:
        raise InputError(f"Shape {tensor.shape} cannot store {tensor.stored_values:,} values.")
    return tensor


def _is_one_tensor(items: Any) -> bool:
    """Whether a list or tuple is a single tensor, as `(5000000, 800)` is, and not several."""
    if hasattr(items, "layout") or any(map(_is_number, items)):
        return True
    return isinstance(items, tuple) and (_is_named(items) or _is_qualified(items))


def _is_named(items: Any) -> bool:
    """Whether the items are like `("data", (32, 3))`, as a Module's data shapes are written."""
    return len(items) > 1 and _is_word(items[0]) and isinstance(items[1], (list, tuple))


def _is_qualified(items: Any) -> bool:
    """Whether the items are like `((32, 3), "int32")`: a shape with a dtype, "csr" or both."""
    return (
        len(items) > 1
        and isinstance(items[0], (list, tuple))
        and all(_is_word(item) or isinstance(item, type) or hasattr(item, "kind") for item in items[1:])
    )


def _is_word(item: object) -> bool:
    return isinstance(item, str) and (item[:1].isalpha() or item[:1] in "_<>|")


def _is_number(item: object) -> bool:
    return isinstance(item, (int, float)) or (hasattr(item, "__index__") and getattr(item, "shape", ()) == ())
