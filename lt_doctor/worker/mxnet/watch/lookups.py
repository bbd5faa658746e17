"""The ids that a job looks up. One outside its axis is asked about when something may depend on it."""

import sys
from typing import Any, Dict, Hashable, List, NamedTuple, Optional, Sequence, Set, Tuple

from ...spec.place import Place, of_a_layer, of_a_line
from ...spec.step import Source
from ...spec.tensor import DTYPES
from ...spec.values import BadId, IdUse, first_outside, outside
from ..compat import load_symbol
from . import questions, rounding
from .lines import users_line
from .sites import Ids, Sightings, Site
from .tape import Lookup
from .watcher import Watcher

_LEARNING = "learning"  # in the place of a line that reads
_MOST_WAITING = 256
# Ids that have proved harmless, such as padding, are tried again for a few new values, and ever more rarely.
_MOST_REPLAYS, _MOST_VALUES = 4, 16
_TRIED_AGAIN_AT = frozenset(16**power for power in range(1, 8))


class _IdsOutside(NamedTuple):
    first: BadId
    values: Set[float]


def before_a_call(watcher: Watcher, site: Site, inputs: Sequence[Any]) -> None:
    """Ask about ids that a float may have rounded. Only then does the call have to wait for them."""
    ids = site.ids
    if ids is None or ids.is_rounding_told:
        return
    dtypes = [_float_dtype(use, inputs) for use in ids.uses]
    # An id that is past its axis as well is a fault of that other kind.
    dtypes = [
        dtype if dtype and (max(use["limits"], default=0) > DTYPES[dtype].exact_up_to) else ""
        for use, dtype in zip(ids.uses, dtypes)
    ]
    may_be_cast = not ids.gaps.is_settled and any(map(rounding.is_past_float32, ids.uses))
    if not (watcher.rounded or any(dtypes) or may_be_cast):
        ids.gaps.is_settled = True
        return
    values = watcher.read(lambda: _values(ids, _needed(ids, inputs), len(inputs))) or ()
    for use, dtype, own in zip(ids.uses, dtypes, values):
        message = rounding.among_ids(watcher, own, dtype)
        if not message and may_be_cast and rounding.is_past_float32(use):
            message = rounding.by_their_gaps(ids.gaps, own)
        if message:
            message["where"], message["operator"] = site.usage.where, use["operator"]
            message["used_at"] = _place(site, use)
            watcher.ask(message)
            ids.is_rounding_told = "count" not in message
            return


def after_a_call(watcher: Watcher, site: Site, inputs: Sequence[Any]) -> None:
    """Note the lookup that the tape has just taken."""
    tape, ids = watcher.thread.tape, site.ids
    if ids and any(use["is_bounded"] for use in ids.uses):
        tape.lookups.append(Lookup(len(tape.calls) - 1, site, _needed(ids, inputs), len(inputs)))
        if len(tape.lookups) > _MOST_WAITING:
            tape.lookups = _bad(watcher)[-_MOST_WAITING // 2 :]


def before_a_write(watcher: Watcher, targets: Sequence[Any]) -> None:
    """Look at ids while they are still those that were used."""
    written = {id(_base(each)) for each in targets if hasattr(each, "handle")}
    waiting = (array for lookup in watcher.thread.tape.lookups for array in (lookup.inputs or {}).values())
    if any(id(_base(array)) in written for array in waiting):
        _bad(watcher)


def has_a_bad_one(watcher: Watcher) -> bool:
    return bool(watcher.thread.tape.lookups and _bad(watcher))


def before_a_step(watcher: Watcher) -> None:
    """Keep the tape if a bad id was looked up just before the step, as in a table that is not trained."""
    tape = watcher.thread.tape
    if tape.lookups:
        fresh = [each for each in tape.lookups if each.inputs is not None]
        due = (each for each in _bad(watcher) if each in fresh and _is_due(each, _LEARNING))
        tape.goes_on = tape.goes_on or any(due)


def before_learning(watcher: Watcher, head_count: int, caller: Any) -> None:
    if _bad(watcher):
        _ask(watcher, watcher.thread.tape.heads[-head_count:], _LEARNING, caller)


def before_a_read(watcher: Watcher, array: Any, caller: Any) -> None:
    tape = watcher.thread.tape
    if tape.has_made(array) and _bad(watcher):
        _ask(watcher, [(tape.source_of(array), None)], users_line(caller), caller)


def _ask(
    watcher: Watcher, heads: Sequence[Tuple[Source, Optional[Source]]], purpose: Hashable, caller: Any
) -> None:
    """Ask whether those results, or the gradients that come of them, depend on one of the bad ids."""
    tape = watcher.thread.tape
    positions = {position for position, _ in tape.upstream(source for source, _ in heads)}
    used = [each for each in tape.lookups if each.position in positions]
    due = [each for each in used if _is_due(each, purpose)]
    for sightings in {_sightings(each, purpose) for each in used}:
        sightings.count += 1
    if not due:
        return
    is_learning = purpose is _LEARNING
    message, excerpt = questions.about_values(watcher, heads, users_line(caller), has_backward=is_learning)
    if excerpt.is_stale and tape.has_backward and not is_learning:
        return  # the weights have been updated, and the step was judged before that
    message["about"], message["bad_id"] = "bad_id", due[0].found.first
    watcher.ask(message, excerpt.arrays)
    for lookup in due:
        _sightings(lookup, purpose).values |= lookup.found.values
    for sightings in {_sightings(each, purpose) for each in due}:
        sightings.replays += 1


def _sightings(lookup: Lookup, purpose: Hashable) -> Sightings:
    assert lookup.site.ids
    return lookup.site.ids.sightings[purpose]


def _is_due(lookup: Lookup, purpose: Hashable) -> bool:
    sightings = _sightings(lookup, purpose)
    is_new = sightings.replays < _MOST_REPLAYS and not lookup.found.values <= sightings.values
    return is_new or sightings.count in _TRIED_AGAIN_AT


def _bad(watcher: Watcher) -> List[Lookup]:
    """Look at the ids that are waiting for it, and keep only the lookups with one outside its axis."""
    tape = watcher.thread.tape
    watcher.read(lambda: _look_at_each(tape.lookups))
    tape.lookups = [each for each in tape.lookups if each.found]
    return tape.lookups


def _look_at_each(lookups: Sequence[Lookup]) -> None:
    for lookup in lookups:
        if lookup.inputs is not None:
            _look(lookup)


def _look(lookup: Lookup) -> None:
    ids, inputs, lookup.inputs = lookup.site.ids, lookup.inputs, None
    assert ids and inputs is not None
    numpy = sys.modules["numpy"]
    for use, values in zip(ids.uses, _values(ids, inputs, lookup.input_count)):
        limits = use["limits"]
        if not (use["is_bounded"] and values.size) or 0 <= values.min() <= float(values.max()) < min(limits):
            continue
        values = numpy.atleast_1d(values)
        with numpy.errstate(all="ignore"):
            is_outside = outside(values, limits, use["ignored"])
        if is_outside.any():
            place = _place(lookup.site, use)
            first = first_outside(values, is_outside, limits, {"operator": use["operator"], "place": place})
            found = lookup.found = lookup.found or _IdsOutside(first, set())
            found.values.update(numpy.unique(values[is_outside])[:_MOST_VALUES].tolist())


def _needed(ids: Ids, inputs: Sequence[Any]) -> Dict[int, Any]:
    slots = [*(use["slot"] for use in ids.uses if use["slot"] < len(inputs)), *ids.symbol_slots]
    return {slot: inputs[slot] for slot in slots}


def _values(ids: Ids, inputs: Dict[int, Any], input_count: int) -> List[Any]:
    """Return the ids of each use, as NumPy arrays."""
    arrays = dict(inputs)
    if ids.symbol:
        mxnet = sys.modules["mxnet"]
        if ids.graph is None:
            symbol = load_symbol(mxnet, ids.symbol)
            ids.graph = mxnet.nd.CachedOp(symbol), list(map(int, symbol.list_inputs()))
        run, slots = ids.graph
        with mxnet.autograd.pause():
            results = run(*(inputs[slot] for slot in slots))
        arrays.update(enumerate(results if isinstance(results, list) else [results], input_count))
    return [arrays[use["slot"]].asnumpy() for use in ids.uses]


def _float_dtype(use: IdUse, inputs: Sequence[Any]) -> str:
    """Return a narrow float dtype that the ids have, or have been cast from."""
    if use["float_dtype"] or use["slot"] >= len(inputs):
        return use["float_dtype"]
    return rounding.cast_from(inputs[use["slot"]])


def _place(site: Site, use: IdUse) -> Place:
    return of_a_layer(of_a_line(site.usage.where, site.library), use["layer"], site.built_at)


def _base(array: Any) -> Any:
    return getattr(array.handle, "lt_base", array.handle)
