"""The steps of optimizers."""

from functools import partial
from math import sqrt
from typing import List, Optional

from ...spec.call import Call
from ...spec.tensor import Tensor
from ..attributes import number
from ..common import moves
from ..entry import Inference, Operator, Trait, Weights
from ..probes import MATRIX, closed_form, nd


def _updated_weights(call: Call, shared: int) -> Optional[List[Tensor]]:
    """Return the outputs of an update of several weights, whose last `shared` inputs serve them all."""
    weights = number(call.attributes, "num_weights") or number(call.attributes, "num_tensors")
    if not weights:
        return None
    step = max(1, (len(call.inputs) - shared) // weights)
    return [
        Tensor(f"y{at}", own.shape, own.dtype) for at, own in enumerate(call.inputs[: weights * step : step])
    ]


def _updating_several(shared: int) -> Inference:
    return Inference(outputs=partial(_updated_weights, shared=shared))


_MIXED = Trait.UPDATES | Trait.MASTER_COPY
# A list of tensors does not say which of them are variances.
_LIST = Trait.TENSOR_LIST | Trait.POSITIVE_INPUTS
_update = partial(
    Operator,
    traits=Trait.UPDATES,
    weights=Weights(needs_every_row=lambda call, slot: call.inputs[slot].name != "grad"),
)
_several = partial(_update, traits=Trait.UPDATES | _LIST, inference=_updating_several(0))
_several_mixed = partial(_several, traits=_MIXED | _LIST)

OPERATORS = (
    _update(
        "sgd_update",
        extent=moves,
        probes=lambda: closed_form(
            "sgd_update", nd("sgd_update", "x g", lr=0.25), lambda x, g, i, j: x[i, j] - g[i, j] / 4, g=MATRIX
        ),
    ),
    _update(
        "sgd_mom_update",
        extent=moves,
        probes=lambda: closed_form(
            "sgd_mom_update",
            nd("sgd_mom_update", "x g m", lr=0.25, momentum=0.5),
            lambda x, m, g, i, j: x[i, j] + m[i, j] / 2 - g[i, j] / 4,
            g=MATRIX,
            m=MATRIX,
            seconds=(6,),
        ),
    ),
    _update("nag_mom_update", extent=moves),
    _update(
        "adam_update",
        extent=moves,
        probes=lambda: closed_form(
            "adam_update",
            nd("adam_update", "x g m v", lr=0.25, beta1=0.5, beta2=0.5),
            lambda x, m, g, v, i, j: x[i, j] - (m[i, j] + g[i, j]) / 8 / sqrt((v[i, j] + g[i, j] ** 2) / 2),
            g=MATRIX,
            m=MATRIX,
            v=MATRIX,
            seconds=(12,),
        ),
    ),
    _update("rmsprop_update", extent=moves),
    _update(
        "signsgd_update",
        probes=lambda: closed_form(
            "signsgd_update",
            nd("signsgd_update", "x g", lr=0.25),
            lambda x, g, i, j: x[i, j] - (g[i, j] > 0) / 4,
            g=MATRIX,
            seconds=(6,),
        ),
    ),
    _update("signum_update rmspropalex_update ftml_update ftrl_update _adabelief_update"),
    _update("_adamw_update _sparse_adagrad_update _contrib_group_adagrad_update"),
    _update("mp_sgd_update mp_sgd_mom_update", traits=_MIXED, extent=moves),
    _update("mp_nag_mom_update _mp_adamw_update _mp_adabelief_update", traits=_MIXED),
    _several("multi_sgd_update multi_sgd_mom_update", extent=moves),
    _several("_multi_lamb_update _multi_lans_update"),
    _several("_multi_adamw_update _multi_adabelief_update", inference=_updating_several(1)),
    _several("preloaded_multi_sgd_update preloaded_multi_sgd_mom_update", inference=_updating_several(2)),
    _several_mixed("multi_mp_sgd_update multi_mp_sgd_mom_update", extent=moves),
    _several_mixed("_multi_mp_lamb_update _multi_mp_lans_update"),
    _several_mixed("_multi_mp_adamw_update _multi_mp_adabelief_update", inference=_updating_several(1)),
    _several_mixed(
        "preloaded_multi_mp_sgd_update preloaded_multi_mp_sgd_mom_update", inference=_updating_several(2)
    ),
    Operator("multi_all_finite multi_sum_sq multi_lars", traits=_LIST),
)
