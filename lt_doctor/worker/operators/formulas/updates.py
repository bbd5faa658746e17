"""The steps of optimizers.

A rule takes the call, a weight, its gradient and its states, and returns the new weight and the new states.
`single` and `several` make an operator's formula of a rule.
"""

from typing import Callable, Dict, List, Sequence, Tuple

from ...spec.call import Call
from ..formula import Array, Formula, along, attribute, release, require, sequence
from ..lazy import numpy

Step = Tuple[Array, ...]
Rule = Callable[..., Step]
# The attributes of an update of several weights that list a number for each, and a rule's name for it.
_FOR_EACH_WEIGHT = {"lrs": "lr", "learning_rates": "lr", "wds": "wd", "etas": "eta", "step_count": "t"}


def _bounded(call: Call, x: Array, name: str = "clip_gradient") -> Array:
    bound = attribute(call, name, -1)
    return x.clip(-bound, bound) if bound >= 0 else x


def _rescaled(call: Call, grad: Array) -> Array:
    return grad * attribute(call, "rescale_grad", 1)


def _clipped(call: Call, grad: Array) -> Array:
    return _bounded(call, _rescaled(call, grad))


def _decayed(call: Call, weight: Array, grad: Array) -> Array:
    return _clipped(call, grad) + attribute(call, "wd", 0) * weight


def _adaptive_gradient(call: Call, weight: Array, grad: Array, bound: str = "clip_gradient") -> Array:
    """Return the gradient of Adam, RMSProp or FTML. Before MXNet 2.0 they clip the weight decay too."""
    grad, decay = _rescaled(call, grad), attribute(call, "wd", 0) * weight
    return _bounded(call, grad + decay, bound) if release() < (2, 0) else _bounded(call, grad, bound) + decay


def _average(old: Array, new: Array, kept: float) -> Array:
    return kept * old + (1 - kept) * new


def _betas(call: Call, beta1: float = 0.9) -> Tuple[float, float]:
    return attribute(call, "beta1", beta1), attribute(call, "beta2", 0.999)


def _moments(call: Call, grad: Array, mean: Array, var: Array) -> Step:
    beta1, beta2 = _betas(call)
    return _average(mean, grad, beta1), _average(var, grad**2, beta2)


def _adam_step(call: Call, mean: Array, var: Array) -> Array:
    return attribute(call, "lr") * mean / (numpy.sqrt(var) + attribute(call, "epsilon", 1e-8))


def _root(x: Array, epsilon: float) -> Array:
    """Return the divisor of RMSProp or AdaGrad. MXNet 2.0 moved epsilon out of the root."""
    return numpy.sqrt(x + epsilon) if release() < (2, 0) else numpy.sqrt(x) + epsilon


def sgd(call: Call, weight: Array, grad: Array) -> Step:
    return (weight - attribute(call, "lr") * _decayed(call, weight, grad),)


def momentum(call: Call, weight: Array, grad: Array, velocity: Array) -> Step:
    velocity = attribute(call, "momentum", 0) * velocity - attribute(call, "lr") * _decayed(
        call, weight, grad
    )
    return weight + velocity, velocity


def nesterov(call: Call, weight: Array, grad: Array, velocity: Array) -> Step:
    if release() < (1, 6):  # its state is then a sum of gradients, not of steps
        kept = attribute(call, "momentum", 0)
        velocity = kept * velocity + _decayed(call, weight, grad)
        return weight - attribute(call, "lr") * (_clipped(call, grad) + kept * velocity), velocity
    velocity = momentum(call, weight, grad, velocity)[1]
    return momentum(call, weight, grad, velocity)[0], velocity


def sign_sgd(call: Call, weight: Array, grad: Array) -> Step:
    require(
        attribute(call, "rescale_grad", 1) > 0 and attribute(call, "clip_gradient", -1),
        "the gradient loses its sign",
    )
    return (weight - attribute(call, "lr") * (numpy.sign(grad) + attribute(call, "wd", 0) * weight),)


def signum(call: Call, weight: Array, grad: Array, velocity: Array) -> Step:
    velocity = _average(velocity, -_decayed(call, weight, grad), attribute(call, "momentum", 0))
    return weight + attribute(call, "lr") * (
        numpy.sign(velocity) - attribute(call, "wd_lh", 0) * weight
    ), velocity


def adam(call: Call, weight: Array, grad: Array, mean: Array, var: Array) -> Step:
    mean, var = _moments(call, _adaptive_gradient(call, weight, grad), mean, var)
    return weight - _adam_step(call, mean, var), mean, var


def adamw(call: Call, weight: Array, grad: Array, mean: Array, var: Array) -> Step:
    mean, var = _moments(call, _clipped(call, grad), mean, var)
    step = _adam_step(call, mean, var) + attribute(call, "wd", 0) * weight
    return weight - attribute(call, "eta") * step, mean, var


def adabelief(call: Call, weight: Array, grad: Array, mean: Array, var: Array) -> Step:
    grad, (beta1, beta2) = (
        _bounded(call, _rescaled(call, grad) + attribute(call, "wd", 0) * weight),
        _betas(call),
    )
    mean = _average(mean, grad, beta1)
    var = _average(var, (grad - mean) ** 2, beta2) + attribute(call, "epsilon", 1e-8)
    return weight - attribute(call, "eta") * _adam_step(call, mean, var), mean, var


def _rho(call: Call) -> Array:
    return attribute(call, "rho", attribute(call, "gamma1", 0.95))


def rmsprop(call: Call, weight: Array, grad: Array, square: Array) -> Step:
    grad = _adaptive_gradient(call, weight, grad)
    square = _average(square, grad**2, _rho(call))
    step = attribute(call, "lr") * grad / _root(square, attribute(call, "epsilon", 1e-8))
    return _bounded(call, weight - step, "clip_weights"), square


def centred_rmsprop(call: Call, weight: Array, grad: Array, *states: Array) -> Step:
    order = 1 if release() < (2, 0) else -1  # MXNet 2.0 takes the mean before the mean square
    (square, mean), delta = states[:2][::order], states[2]
    grad = _adaptive_gradient(call, weight, grad)
    square, mean = _average(square, grad**2, _rho(call)), _average(mean, grad, _rho(call))
    step = attribute(call, "lr") * grad / numpy.sqrt(square - mean**2 + attribute(call, "epsilon", 1e-8))
    delta = attribute(call, "momentum", attribute(call, "gamma2", 0.9)) * delta - step
    return (_bounded(call, weight + delta, "clip_weights"), *(square, mean)[::order], delta)


def ftml(call: Call, weight: Array, grad: Array, d: Array, v: Array, z: Array) -> Step:
    grad, (beta1, beta2), t = (
        _adaptive_gradient(call, weight, grad, "clip_grad"),
        _betas(call, 0.6),
        attribute(call, "t"),
    )
    v = _average(v, grad**2, beta2)
    new_d = (
        (1 - beta1**t)
        / attribute(call, "lr")
        * (numpy.sqrt(v / (1 - beta2**t)) + attribute(call, "epsilon", 1e-8))
    )
    z = _average(z, grad, beta1) - (new_d - beta1 * d) * weight
    return -z / new_d, new_d, v, z


def ftrl(call: Call, weight: Array, grad: Array, z: Array, n: Array) -> Step:
    grad, lr = _clipped(call, grad), attribute(call, "lr")
    z, n = z + grad - (numpy.sqrt(n + grad**2) - numpy.sqrt(n)) * weight / lr, n + grad**2
    shrunk = numpy.sign(z) * numpy.maximum(abs(z) - attribute(call, "lamda1", 0.01), 0)
    return -shrunk / ((attribute(call, "beta", 1) + numpy.sqrt(n)) / lr + attribute(call, "wd", 0)), z, n


def adagrad(call: Call, weight: Array, grad: Array, history: Array) -> Step:
    require(not attribute(call, "wd", 0), "AdaGrad has no weight decay")
    grad = _clipped(call, grad)
    history = history + grad**2
    return weight - attribute(call, "lr") * grad / _root(history, attribute(call, "epsilon", 1e-7)), history


def group_adagrad(call: Call, weight: Array, grad: Array, history: Array) -> Step:
    grad = _clipped(call, grad)
    history = history + (grad**2).mean(1).reshape(history.shape)
    divisor = along(_root(history, attribute(call, "epsilon", 1e-5)), 0, 2)
    return weight - attribute(call, "lr") * grad / divisor, history


def _lamb_divisor(call: Call, var: Array) -> Array:
    bias = 1 - _betas(call)[1] ** attribute(call, "t") if attribute(call, "bias_correction", True) else 1
    return numpy.sqrt(var / bias) + attribute(call, "epsilon", 1e-6)


def lamb_direction(call: Call, weight: Array, grad: Array, mean: Array, var: Array) -> Step:
    """Return the first phase of LAMB, which gives a direction in the place of a new weight."""
    mean, var = _moments(call, _clipped(call, grad), mean, var)
    bias = 1 - _betas(call)[0] ** attribute(call, "t") if attribute(call, "bias_correction", True) else 1
    return mean / bias / _lamb_divisor(call, var) + attribute(call, "wd") * weight, mean, var


def _trusted(call: Call, direction: Array, weight_norm: float, direction_norm: float) -> Array:
    """Return the step along a direction, scaled by the ratio of the weight's norm to the direction's."""
    low, high = attribute(call, "lower_bound", -1), attribute(call, "upper_bound", -1)
    weight_norm = min(max(weight_norm, low), high if high >= 0 else numpy.inf)
    ratio = weight_norm / direction_norm if weight_norm and direction_norm else 1
    return attribute(call, "lr") * ratio * direction


def lamb_step(call: Call, weight: Array, direction: Array, weight_norm: Array, direction_norm: Array) -> Step:
    return (weight - _trusted(call, direction, weight_norm.item(), direction_norm.item()),)


def lamb(call: Call, weight: Array, grad: Array, mean: Array, var: Array) -> Step:
    direction, mean, var = lamb_direction(call, weight, grad, mean, var)
    return (
        weight - _trusted(call, direction, numpy.linalg.norm(weight), numpy.linalg.norm(direction)),
        mean,
        var,
    )


def lans(call: Call, weight: Array, grad: Array, mean: Array, var: Array) -> Step:
    norm, beta1 = numpy.linalg.norm, _betas(call)[0]
    grad = grad / norm(_rescaled(call, grad))
    smooth, mean, var = lamb_direction(call, weight, grad, mean, var)
    fresh = _clipped(call, grad) / _lamb_divisor(call, var) + attribute(call, "wd") * weight
    steps = [_trusted(call, direction, norm(weight), norm(direction)) for direction in (smooth, fresh)]
    return weight - _average(steps[0], steps[1], beta1), mean, var


def sums_of_squares(call: Call, *arrays: Array) -> Array:
    return numpy.array([((x * attribute(call, "scale", 1)) ** 2).sum() for x in arrays])


def lars_rates(call: Call, rates: Array, weight_squares: Array, grad_squares: Array, decays: Array) -> Array:
    norms = numpy.sqrt(weight_squares)
    divisor = _rescaled(call, numpy.sqrt(grad_squares)) + decays * norms + attribute(call, "eps")
    return rates * numpy.where((norms > 0) & (grad_squares > 0), attribute(call, "eta") * norms / divisor, 1)


def lazily(rule: Rule, weights: Sequence[str] = ("default", "row_sparse")) -> Rule:
    """Return the rule as it is applied to a row-sparse gradient: only to the rows that are stored.

    `weights` are the storages of a weight for which the operator does so.
    """

    def step(call: Call, weight: Array, grad: Array, *states: Array) -> Step:
        new = rule(call, weight, grad, *states)
        is_sparse = call.inputs[0].storage in weights and call.inputs[1].storage == "row_sparse"
        if not is_sparse or not attribute(call, "lazy_update", True):
            return new
        require(
            all(state.storage == call.inputs[0].storage for state in call.inputs[2:]),
            "the storages are mixed",
        )
        is_stored = grad.any(tuple(range(1, grad.ndim)), keepdims=True)
        lazy = tuple(numpy.where(is_stored, after, before) for after, before in zip(new, (weight, *states)))
        # In a dense copy, a stored row of zeros looks like a row that is not stored.
        is_known = call.inputs[1].stored_values == is_stored.sum() * grad[0].size
        require(is_known or all(map(numpy.array_equal, lazy, new)), "it is not known which rows are stored")
        return lazy

    return step


def mixed(rule: Rule) -> Rule:
    """Return the rule for a weight that has a float32 copy, which comes last and is the one that counts."""

    def step(call: Call, _: Array, *others: Array) -> Step:
        require(call.inputs[0].dtype == "float16", "some kernels ignore the copy of a float32 weight")
        weight, *states = rule(call, others[-1], *others[:-1])
        return (weight, *states, weight)

    return step


def _with(call: Call, **numbers: float) -> Call:
    attributes = call.attributes.copy()
    attributes.update((name, str(value)) for name, value in numbers.items())
    return call._replace(attributes=attributes)


def _scaled_by(call: Call, scale: Array) -> Call:
    require(numpy.isfinite(scale) and scale, "the update is skipped")
    return _with(call, rescale_grad=scale.item())


def single(rule: Rule, scale_is_input: bool = False) -> Formula:
    """Return the formula of an update of one weight. Its last input may be the gradient's scale."""

    def step(call: Call, *inputs: Array) -> Step:
        return rule(_scaled_by(call, inputs[-1]), *inputs[:-1]) if scale_is_input else rule(call, *inputs)

    return Formula(
        lambda *given: step(*given)[0], updates=lambda *given: dict(enumerate(step(*given)[1:], 2))
    )


def several(rule: Rule, shared: int = 0) -> Formula:
    """Return the formula of an update of several weights.

    The last `shared` inputs serve them all: one is the gradients' scale, and two are rates and decays.
    """

    def steps(call: Call, inputs: Sequence[Array]) -> List[Step]:
        count = attribute(call, "num_weights", attribute(call, "num_tensors", 1))
        lists = {
            own: sequence(call, name) for name, own in _FOR_EACH_WEIGHT.items() if name in call.attributes
        }
        if shared == 1:
            call = _scaled_by(call, inputs[-1])
        elif shared == 2:
            lists = {"lr": inputs[-2], "wd": inputs[-1]}
        width = (len(inputs) - shared) // count
        calls = (_with(call, **{name: values[at] for name, values in lists.items()}) for at in range(count))
        return [rule(own, *inputs[at * width : (at + 1) * width]) for at, own in enumerate(calls)]

    def updates(call: Call, *inputs: Array) -> Dict[int, Array]:
        return {
            slot: state
            for at, step in enumerate(steps(call, inputs))
            for slot, state in enumerate(step[1:], at * (len(step) + 1) + 2)
        }

    return Formula(lambda call, *inputs: tuple(step[0] for step in steps(call, inputs)), updates=updates)


MIXED_LAMB_DIRECTION = single(
    lambda call, _, grad, mean, var, weight: lamb_direction(call, weight, grad, mean, var)
)
MIXED_LAMB_STEP = Formula(
    lambda call, _, direction, r1, r2, weight: lamb_step(call, weight, direction, r1, r2)[0]
)
