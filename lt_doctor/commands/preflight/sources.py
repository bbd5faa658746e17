"""What one batch of a DataLoader, a DataIter or a DataBatch holds, found without moving any of them."""

from __future__ import annotations

import copy
import itertools
import sys
import time
from typing import Any, Iterator

from ...errors import InputError
from ...worker.spec.error_text import short_error
from ...worker.spec.tensor import Origin, Tensor, element_count
from .declared import Feed, declare_all, declare_feed
from .models.isolation import in_own_thread

# Where samples differ in size, the largest is looked for among this many, for this long.
_FIRST_SAMPLES, _MOST_SAMPLES, _SEARCH_SECONDS = 8, 4096, 2


def read_source(source: Any) -> Feed | None:
    """Return one batch of a DataLoader, a DataIter or a DataBatch, or None for any other object."""
    mxnet = sys.modules["mxnet"]
    is_loader = hasattr(source, "_dataset") and hasattr(source, "_batch_sampler")
    try:
        if is_loader:
            feed: Feed = in_own_thread(mxnet, lambda: _from_loader(source))
            return feed
        if isinstance(source, mxnet.io.DataBatch):
            return _from_batch(source)
        if isinstance(source, mxnet.io.DataIter) or hasattr(source, "provide_data"):
            return _from_iterator(source)
    except InputError:
        raise
    except Exception as error:  # a data set, its transforms and an iterator may be the user's code
        kind = type(error).__name__
        raise InputError(
            f"The {type(source).__name__} raised {kind} as it was read: {short_error(error)}"
        ) from error
    return None


def _from_iterator(iterator: Any) -> Feed:
    if not getattr(iterator, "provide_data", None):
        raise InputError(f"The {type(iterator).__name__} has no provide_data. Give one batch.")
    data = declare_all(list(iterator.provide_data))
    labels = declare_all(list(getattr(iterator, "provide_label", None) or ()))
    sparse = {name: array for name, array in _arrays(iterator) if getattr(array, "stype", "") == "csr"}
    feed = _labelled([_stored_as(each, sparse.get(each.name)) for each in data + labels], len(data))
    # MXNet's native iterators hold their first batch only until they are moved or reset.
    if getattr(iterator, "first_batch", True) is None and len(data[0].shape) == 2:
        note = "The iterator's data was taken to be dense. If it is a LibSVMIter, give one of its batches."
        return feed._replace(notes=(note,))
    return feed


def _arrays(iterator: Any) -> Iterator[tuple[str, Any]]:
    """Yield the arrays that the iterator holds, by name. A DataDesc does not say which are sparse."""
    if batch := getattr(iterator, "first_batch", None):
        yield from zip((each[0] for each in iterator.provide_data), batch.data)
    if isinstance(iterator, sys.modules["mxnet"].io.NDArrayIter):
        yield from (*iterator.data, *iterator.label)
    for inner in (*getattr(iterator, "iters", ()), getattr(iterator, "data_iter", None)):
        if inner is not None:
            yield from _arrays(inner)


def _stored_as(tensor: Tensor, csr: Any) -> Tensor:
    # An iterator hands out NDArrays, so nothing is converted.
    tensor = tensor._replace(origin=Origin("ndarray"))
    if csr is None:
        return tensor
    stored_values = int(csr.indptr.asnumpy()[-1]) * tensor.shape[0] // csr.shape[0]
    return tensor._replace(storage="csr", stored_values=stored_values)


def _from_batch(batch: Any) -> Feed:
    tensors = []
    for arrays, descriptions in ((batch.data, batch.provide_data), (batch.label, batch.provide_label)):
        described = declare_all(list(descriptions or ()))
        for at, tensor in enumerate(declare_all(list(arrays or ()))):
            known = described[at] if at < len(described) else tensor
            tensors.append(tensor._replace(name=known.name, batch_axis=known.batch_axis))
    return _labelled(tensors, len(batch.data or ()))


def _labelled(tensors: list[Tensor], data_count: int) -> Feed:
    feed = Feed.of(tensors)
    feed.arguments[data_count:] = [each._replace(part="label") for each in feed.arguments[data_count:]]
    return feed


def _from_loader(loader: Any) -> Feed:
    """Size a loader's batch from two small ones, since a real one might not fit in memory."""
    batch, sample, notes = _largest_batch(loader)
    two, three = (declare_feed(loader._batchify_fn([sample] * count)) for count in (2, 3))
    if two.arguments != three.arguments:
        raise InputError("This DataLoader's batchify_fn does not stack its samples. Give one batch.")
    tensors = [
        small._replace(
            shape=tuple(a + (b - a) * (batch - 2) for a, b in zip(small.shape, large.shape)),
            batch_axis=next((at for at, n in enumerate(small.shape) if n != large.shape[at]), None),
            origin=small.origin._replace(held=None),
        )
        for small, large in zip(two.tensors, three.tensors)
    ]
    if len(two.arguments) > 1 and not two.arguments[-1].name:
        two.arguments[-1] = two.arguments[-1]._replace(part="likely label")
    return Feed(tensors, two.arguments, notes)


def _largest_batch(loader: Any) -> tuple[int, Any, tuple[str, ...]]:
    """Return the largest batch's length, its largest sample, and a note if the samples differ."""
    deadline = time.monotonic() + _SEARCH_SECONDS
    sizes: list[int] = []
    largest: tuple[int, Any] = (0, None)
    most = -1
    for batch, index in itertools.islice(_draws(loader), _MOST_SAMPLES):
        sample = loader._dataset[index]
        sizes.append(batch * _elements(sample))
        if sizes[-1] > most:
            largest, most = (batch, sample), sizes[-1]
        if time.monotonic() > deadline or (len(sizes) == _FIRST_SAMPLES and min(sizes) == most):
            break
    if not sizes:
        raise InputError("The DataLoader is empty.")
    note = (
        f"The DataLoader's batches differ in size. The largest of {len(sizes):,} samples was taken for all."
    )
    return *largest, (note,) if min(sizes) < most else ()


def _draws(loader: Any) -> Iterator[tuple[int, Any]]:
    """Yield a batch's length, with a sample that such a batch may hold."""
    sampler, count = loader._batch_sampler, len(loader._dataset)
    if type(sampler) is sys.modules["mxnet"].gluon.data.BatchSampler:
        batch = min(sampler._batch_size, len(sampler._sampler))
        # Both ends first, since data is often sorted by length. A prime stride then visits each index once.
        spread = (at * 2_147_483_647 % count for at in range(1, count))
        yield from ((batch, index) for index in itertools.chain({0, count - 1} if count else (), spread))
        return
    if hasattr(sampler, "__next__"):
        raise InputError("This DataLoader's batch_sampler cannot be read without moving it. Give one batch.")
    for indices in copy.deepcopy(sampler, {id(loader._dataset): loader._dataset}):
        yield len(indices), indices[0]


def _elements(sample: Any) -> int:
    if hasattr(sample, "shape"):
        return element_count(sample.shape)
    if isinstance(sample, (list, tuple, dict)):
        return sum(map(_elements, sample.values() if isinstance(sample, dict) else sample))
    return 1
