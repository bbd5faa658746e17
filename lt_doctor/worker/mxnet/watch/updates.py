"""Keeping NaN and infinities out of the weights.

The gradients get a quick look before each update. Only if that finds something is the update made on copies,
and only if it spoils those is the doctor asked: an optimizer may clip, and a script may clean up or skip.
"""

import contextlib
import copy
import functools
import math
import sys
from typing import Any, Callable, Iterator, List, Optional, Sequence

from . import labels, lookups, questions, undoing
from .gradients import SavedStep, gradient_of, is_a_weight, stored_values, sum_of_squares
from .lines import users_line
from .watcher import Watcher

Function = Callable[..., Any]

_FIRST_UPDATES = 3  # in which an optimizer that divides by zero does so
_LARGE_FLOAT16_STEP = 256.0
_SMALL_BYTES, _MOST_KEPT_BYTES = 2**16, 2**26


def install(replace: Callable[..., None], mxnet: Any) -> None:
    replace(mxnet.optimizer.Updater, "__call__", _watching_optimizers)
    store = mxnet.kvstore.KVStore
    replace(store, "push", _watching_pushes)
    replace(store, "pull", _watching_pulls, 1)
    if hasattr(store, "pushpull"):
        replace(store, "pushpull", _watching_pulls, 2)
        replace(store, "pushpull", _watching_pushes)
    replace(mxnet.autograd, "mark_variables", _watching_new_weights)
    for kind in (mxnet.nd.NDArray, *([mxnet.np.ndarray] if hasattr(mxnet, "np") else [])):
        replace(kind, "attach_grad", _watching_new_weights)


def before_a_step(watcher: Watcher) -> None:
    """Look at gradients that are added up over several steps, while the step is still on the tape."""
    state = watcher.gradients
    if state.are_unseen and not state.is_told and "add" in watcher.grad_reqs.values():
        _look_at_the_step(watcher)
        state.are_accumulating = state.suspect is not None


def before_a_write(
    watcher: Watcher,
    inputs: Sequence[Any],
    targets: Sequence[Any],
    write: Callable[[List[Any], List[Any]], None],
) -> None:
    """Take a call that writes into arrays. `write` makes it with other inputs, into other targets."""
    thread, state = watcher.thread, watcher.gradients
    if thread.tape.lookups:
        lookups.before_a_write(watcher, targets)
    if thread.is_updating:
        return
    for target in targets if state.statistics else ():  # as when a checkpoint is loaded
        state.statistics.pop(id(getattr(target, "handle", None)), None)
    if not any(map(is_a_weight, targets)):
        if len(inputs) > 1 and inputs[0] is targets[0]:
            _keep_on_the_tape(watcher, inputs[0], inputs[1])
        return
    _look_at_the_step(watcher)
    if state.is_told:
        return
    others = [each for each in inputs if not is_a_weight(each)]
    if not state.suspect and math.isfinite(watcher.read(lambda: sum_of_squares(others)) or 0):
        return

    def results() -> List[Any]:
        copies = {id(each): each.copy() for each in (*inputs, *targets)}
        write([copies[id(each)] for each in inputs], [copies[id(each)] for each in targets])
        return [stored_values(copies[id(each)]) for each in targets]

    for weight, after in zip(targets, _tried(watcher, results) or ()):
        if is_a_weight(weight) and watcher.read(
            functools.partial(_is_an_update, watcher, inputs, weight, after)
        ):
            _ask(watcher, weight, after, others=others)
            return


def is_a_fresh_gradient(watcher: Watcher, array: Any, values: Any) -> bool:
    """Return whether an array that the job has read holds a gradient of the step on the tape."""
    numpy, label = sys.modules["numpy"], labels.label_of(array)
    gradients = map(gradient_of, watcher.thread.tape.weights if watcher.gradients.are_unseen else ())
    alike = (each for each in gradients if each is not None and labels.label_of(each) == label)
    is_bad = ~numpy.isfinite(values)
    return bool(
        watcher.read(lambda: any((~numpy.isfinite(each.asnumpy()) == is_bad).all() for each in alike))
    )


def first_non_finite(values: Any) -> float:
    """Return NaN if the NumPy array has one, and else its first infinity."""
    numpy = sys.modules["numpy"]
    return float("nan") if numpy.isnan(values).any() else float(values[numpy.isinf(values)][0])


def _keep_on_the_tape(watcher: Watcher, total: Any, result: Any) -> None:
    """Let the tape follow a result into an array that gathers it, as `total += loss` and `predict` do."""
    tape = watcher.thread.tape
    if watcher.thread.mode[0] or tape.has_made(total) or not tape.has_made(result):
        return
    size_bytes = labels.dense_bytes(labels.label_of(total))
    if 0 < size_bytes <= _SMALL_BYTES or (
        0 < size_bytes <= _MOST_KEPT_BYTES and lookups.has_a_bad_one(watcher)
    ):
        with watcher.looking_away():
            tape.keep(total, total.copy())


def _watching_optimizers(update: Function, watcher: Watcher) -> Function:
    """Return a stand-in for an Updater's `__call__`, through which a Trainer and a Module update."""
    thread = watcher.thread

    @functools.wraps(update)
    def __call__(updater: Any, index: Any, grad: Any, weight: Any) -> Any:
        if thread.unwatched or thread.is_updating or not watcher.active:
            return update(updater, index, grad, weight)
        try:
            _before_an_update(watcher, updater, _listed(index), _listed(grad), _listed(weight))
        except Exception as error:
            watcher.handle(error)
        with _updating(watcher, updater):
            return update(updater, index, grad, weight)

    return __call__


def _watching_pushes(push: Function, watcher: Watcher) -> Function:
    """Return a stand-in for a KVStore's method. Its optimizer runs in a callback, too late for a stop."""
    thread = watcher.thread

    @functools.wraps(push)
    def watched(store: Any, key: Any, value: Any, *rest: Any, **named: Any) -> Any:
        updater = getattr(store, "_updater", None)
        if updater is None or thread.unwatched or thread.is_updating or not watcher.active:
            return push(store, key, value, *rest, **named)
        try:
            _before_a_push(watcher, updater, key, value)
        except Exception as error:
            watcher.handle(error)
        with _updating(watcher, updater):
            return push(store, key, value, *rest, **named)

    return watched


def _watching_pulls(pull: Function, watcher: Watcher, out_at: int) -> Function:
    """Return a stand-in for a KVStore's method that writes into `out`, which it does in C++."""
    thread = watcher.thread

    @functools.wraps(pull)
    def watched(store: Any, *arguments: Any, **named: Any) -> Any:
        out = arguments[out_at] if len(arguments) > out_at else named.get("out")
        weights = [each for each in _arrays_in(out) if is_a_weight(each) and each.stype == "default"]
        if not weights or thread.unwatched or not watcher.active:
            return pull(store, *arguments, **named)
        try:
            _look_at_the_step(watcher)
            for weight in weights:
                thread.tape.overwrite(weight)
        except Exception as error:
            watcher.handle(error)
        if not watcher.gradients.suspect or watcher.gradients.is_told:
            return pull(store, *arguments, **named)
        # The store's own values cannot be seen, so they come by way of copies, in writes that can.
        with watcher.looking_away():
            copies = {id(each): each.copy() for each in weights}
        others = _replaced(out, copies)
        if len(arguments) > out_at:
            arguments = (*arguments[:out_at], others, *arguments[out_at + 1 :])
        else:
            named["out"] = others
        result = pull(store, *arguments, **named)
        for weight in weights:
            copies[id(weight)].copyto(weight)
        return result

    return watched


def _watching_new_weights(attach: Function, watcher: Watcher) -> Function:
    """Return a stand-in for a function that attaches gradients to the array or arrays that it takes."""

    def look(*arguments: Any, **named: Any) -> None:
        for array in _arrays_in(arguments[0] if arguments else named.get("variables")):
            _see_a_new_weight(watcher, array)

    return watcher.preceded(attach, look)


def _see_a_new_weight(watcher: Watcher, array: Any) -> None:
    """Take the result of `w = w - rate * w.grad`. It is known for a weight only once it gets a gradient."""
    tape, state = watcher.thread.tape, watcher.gradients
    old = undoing.weights_before(tape, array) if tape.has_backward and tape.has_made(array) else []
    if old:
        _look_at_the_step(watcher)
        after = watcher.read(lambda: stored_values(array)) if state.suspect else None
        if after is not None and watcher.read(lambda: _is_spoilt(old[0], after)):
            _ask(
                watcher, old[0], after, new_weights=watcher.read(lambda: undoing.of_new_weights(tape, array))
            )
    array.handle.lt_mark = None  # a step ends where its gradients do


@contextlib.contextmanager
def _updating(watcher: Watcher, updater: Any) -> Iterator[None]:
    """Leave out the look at each write, if the update has had its own as a whole."""
    watcher.thread.is_updating = _can_be_tried(updater)
    try:
        yield
    finally:
        watcher.thread.is_updating = False


def _before_a_push(watcher: Watcher, updater: Any, key: Any, value: Any) -> None:
    state = watcher.gradients
    _look_at_the_step(watcher)
    if state.is_told or not _can_be_tried(updater) or (watcher.thread.tape.weights and not state.suspect):
        return
    for index, own in zip(key, value) if isinstance(key, (list, tuple)) else [(key, value)]:
        for gradient in _arrays_in(own):
            if not math.isfinite(watcher.read(functools.partial(sum_of_squares, [gradient])) or 0):
                # The store's own weight cannot be seen, and any finite one shows what the gradient does.
                nd = sys.modules["mxnet"].nd
                with watcher.looking_away():
                    weight = nd.ones(gradient.shape, gradient.context, gradient.dtype)
                _try_an_update(watcher, updater, index, gradient, weight, has_states=False)


def _before_an_update(
    watcher: Watcher, updater: Any, indices: List[Any], gradients: List[Any], weights: List[Any]
) -> None:
    squares = watcher.read(lambda: sum_of_squares(gradients))
    if squares is None:
        return
    _look_at_the_step(watcher, squares, weights)
    if _can_be_tried(updater) and not watcher.gradients.is_told:
        is_suspect = not (math.isfinite(squares) and math.isfinite(updater.optimizer.rescale_grad))
        for index, gradient, weight in zip(indices, gradients, weights):
            if is_suspect or _is_delicate(updater.optimizer, weight, squares):
                _try_an_update(watcher, updater, index, gradient, weight)


def _is_delicate(optimizer: Any, weight: Any, squares: float) -> bool:
    """Return whether an update may go wrong although its gradient is finite."""
    is_early = optimizer.num_update - optimizer.begin_num_update < _FIRST_UPDATES
    if labels.dtype_of(labels.label_of(weight)) != "float16":
        return bool(is_early and getattr(optimizer, "epsilon", None) == 0)
    step = math.sqrt(squares) * optimizer.rescale_grad * (optimizer.lr or 1)
    return bool(step > _LARGE_FLOAT16_STEP or (is_early and not optimizer.multi_precision))


def _can_be_tried(updater: Any) -> bool:
    """Return whether its update can be made once more unnoticed: it is MXNet's own, and draws no numbers."""
    kinds = type(updater), type(getattr(updater, "optimizer", None))
    return all(kind.__module__.startswith("mxnet.") for kind in kinds) and kinds[1].__name__ != "SGLD"


def _try_an_update(
    watcher: Watcher, updater: Any, index: Any, gradient: Any, weight: Any, has_states: bool = True
) -> None:
    def result() -> Any:
        trial, optimizer = copy.copy(updater), copy.copy(updater.optimizer)
        counts = {name: own for name, own in vars(optimizer).items() if isinstance(own, dict)}
        counts.pop("param_dict", None)
        vars(optimizer).update(copy.deepcopy(counts), lr_scheduler=copy.copy(optimizer.lr_scheduler))
        optimizer.param_dict = updater.optimizer.param_dict
        trial.optimizer, trial.states_synced = optimizer, dict(updater.states_synced)
        states = updater.states.get(index) if has_states else None
        copies = {id(each): each.copy() for each in _arrays_in(states)}
        trial.states = {index: _replaced(states, copies)} if copies else {}
        after = weight.copy()
        trial(index, gradient.copy(), after)
        return stored_values(after)

    after = None if watcher.gradients.is_told else _tried(watcher, result)
    if after is not None and watcher.read(lambda: _is_spoilt(weight, after)):
        _ask(watcher, weight, after, gradient, optimizer=type(updater.optimizer).__name__)


def _look_at_the_step(watcher: Watcher, squares: float = 0.0, seen: Sequence[Any] = ()) -> None:
    """Look once at the gradients of the last backward pass. `squares` is the sum for the weights `seen`."""
    state, tape = watcher.gradients, watcher.thread.tape
    if not state.are_unseen:
        return
    state.are_unseen, known = False, set(map(id, seen))
    others = [gradient_of(each) for each in tape.weights if id(each) not in known]
    if others:
        squares += watcher.read(lambda: sum_of_squares(each for each in others if each is not None)) or 0
    if math.isfinite(squares):
        state.norms.append(math.sqrt(squares))
        state.suspect, state.is_told = None, False
        if state.statistics:
            watcher.read(lambda: undoing.drop_copies(watcher))
    elif not (state.are_accumulating or state.is_told):
        state.suspect = _saved_step(watcher)
    state.are_accumulating = False


def _saved_step(watcher: Watcher) -> SavedStep:
    heads, line = watcher.thread.tape.heads, users_line(sys._getframe())
    message, excerpt = questions.about_values(watcher, heads, line, has_backward=True)
    message["step"] = watcher.recorded_steps - 1 if watcher.recorded_steps else None
    copies = _tried(watcher, lambda: [each.copy() for each in excerpt.arrays])
    return SavedStep(message, copies or [], [each.handle for each in excerpt.arrays])


def _is_spoilt(weight: Any, after: Any) -> bool:
    """Return whether an update's result is worse than the weight, whose own infinities may be masks."""
    numpy = sys.modules["numpy"]
    bad = numpy.count_nonzero(~numpy.isfinite(after))
    before = numpy.count_nonzero(~numpy.isfinite(stored_values(weight))) if bad else 0
    return bool(bad > before or (bad and numpy.isnan(after).any() and _has_a_bad_gradient(weight)))


def _has_a_bad_gradient(weight: Any) -> bool:
    gradient = gradient_of(weight)
    return gradient is not None and not undoing.is_finite(gradient)


def _is_an_update(watcher: Watcher, inputs: Sequence[Any], weight: Any, after: Any) -> bool:
    """Return whether a write spoils the weight by learning. A script may also put a batch or a mask there."""
    numpy = sys.modules["numpy"]
    if not _is_spoilt(weight, after):
        return False
    if any(map(is_a_weight, watcher.thread.tape.entering(inputs))):
        return bool(watcher.gradients.suspect or not after.max() < numpy.inf)
    # It was computed in NumPy or in a KVStore, if it is bad wherever the gradient is.
    gradient = gradient_of(weight)
    if gradient is None or gradient.shape != after.shape or weight.stype != "default":
        return False
    is_bad = ~numpy.isfinite(gradient.asnumpy()) & numpy.isfinite(weight.asnumpy())
    return bool(is_bad.any() and not numpy.isfinite(after[is_bad]).any())


def _ask(
    watcher: Watcher,
    weight: Any,
    after: Any,
    gradient: Any = None,
    *,
    others: Sequence[Any] = (),
    optimizer: str = "",
    new_weights: Optional[Sequence[undoing.Undo]] = (),
) -> None:
    """Ask about an update that spoils the weight. A script's own update computes it from `others`.

    `new_weights` are those that it has made already, or None if they cannot be told from other arrays.
    """
    state, tape = watcher.gradients, watcher.thread.tape
    statistics = watcher.read(lambda: undoing.of_statistics(watcher)) or []
    line, saved = users_line(sys._getframe()), state.suspect
    if saved is None and others:  # the gradients are finite, so it comes of the script's own arithmetic
        heads = [(tape.source_of(each), None) for each in others]
        message, excerpt = questions.about_values(watcher, heads, line, has_backward=False)
        message["step"] = watcher.recorded_steps - 1
        saved = SavedStep(message, excerpt.arrays, [])
    saved = saved or _saved_step(watcher)
    gradient = gradient_of(weight) if gradient is None else gradient

    def are_finite(arrays: Sequence[Any]) -> bool:
        return bool(watcher.read(lambda: all(map(undoing.is_finite, arrays))))

    message = saved.message.copy()
    message["about"], message["where"] = "non_finite", watcher.where(line)
    message["update"] = {
        "weight": next((at for at, each in enumerate(saved.handles) if each is weight.handle), None),
        "weight_shape": list(weight.shape),
        "dtype": after.dtype.name,
        "value": first_non_finite(after),
        "optimizer": optimizer,
        "is_gradient_finite": gradient is not None and are_finite([gradient]),
        "are_weights_finite": new_weights is not None and are_finite([weight, *tape.weights]),
        "is_made": bool(new_weights),
        "are_statistics_kept": bool(statistics),
        "gradient_norms": list(state.norms),
    }
    state.norms.clear()
    try:
        watcher.ask(message, saved.copies)
    except BaseException as error:
        if error is watcher.stopper.error:
            undoing.put_back(watcher, [*statistics, *(new_weights or ())])
        raise
    state.is_told, state.suspect = True, None


def _tried(watcher: Watcher, attempt: Callable[[], Any]) -> Optional[Any]:
    """Return the result of something that is done on copies, or None if it fails, which proves nothing."""
    with watcher.looking_away(), sys.modules["mxnet"].autograd.pause():
        try:
            return attempt()
        except Exception as error:
            if not watcher.is_ours(error):
                raise
    return None


def _listed(given: Any) -> List[Any]:
    return list(given) if isinstance(given, (list, tuple)) else [given]


def _arrays_in(nested: Any) -> Iterator[Any]:
    if isinstance(nested, (list, tuple)):
        for each in nested:
            yield from _arrays_in(each)
    elif isinstance(nested, sys.modules["mxnet"].nd.NDArray):
        yield nested


def _replaced(nested: Any, copies: Any) -> Any:
    """Return the same lists and tuples, with the arrays whose ids are keys of `copies` replaced."""
    if isinstance(nested, (list, tuple)):
        return type(nested)(_replaced(each, copies) for each in nested)
    return copies.get(id(nested), nested)
