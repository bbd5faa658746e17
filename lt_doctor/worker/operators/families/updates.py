"""The steps of optimizers."""

from functools import partial
from math import sqrt
from typing import Any, List, Optional

from ...spec.call import Call
from ...spec.tensor import Tensor
from ..attributes import number
from ..common import moves
from ..entry import Inference, Operator, Trait, Weights
from ..formula import Formula
from ..formulas import updates as formulas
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


_MIXED = Trait.UPDATES | Trait.MASTER_COPY
# A list of tensors does not say which of them are variances.
_LIST = Trait.TENSOR_LIST | Trait.POSITIVE_INPUTS
_update = partial(
    Operator,
    traits=Trait.UPDATES,
    weights=Weights(needs_every_row=lambda call, slot: call.inputs[slot].name != "grad"),
)
_mixed = partial(_update, traits=_MIXED)


def _several(
    name: str, rule: formulas.Rule, shared: int = 0, traits: Trait = Trait.UPDATES, **fields: Any
) -> Operator:
    """Return the entry of an update of several weights, whose last `shared` inputs serve them all."""
    inference = Inference(outputs=partial(_updated_weights, shared=shared))
    return _update(name, formulas.several(rule, shared), traits=traits | _LIST, inference=inference, **fields)


def _several_mixed(name: str, rule: formulas.Rule, **fields: Any) -> Operator:
    return _several(name, formulas.mixed(rule), traits=_MIXED, **fields)


OPERATORS = (
    _update(
        "sgd_update",
        formulas.single(formulas.lazily(formulas.sgd)),
        extent=moves,
        probes=lambda: closed_form(
            "sgd_update", nd("sgd_update", "x g", lr=0.25), lambda x, g, i, j: x[i, j] - g[i, j] / 4, g=MATRIX
        ),
    ),
    _update(
        "sgd_mom_update",
        formulas.single(formulas.lazily(formulas.momentum)),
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
    _update("nag_mom_update", formulas.single(formulas.nesterov), extent=moves),
    _update(
        "adam_update",
        formulas.single(formulas.lazily(formulas.adam)),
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
    _update("rmsprop_update", formulas.single(formulas.rmsprop), extent=moves),
    _update(
        "signsgd_update",
        formulas.single(formulas.sign_sgd),
        probes=lambda: closed_form(
            "signsgd_update",
            nd("signsgd_update", "x g", lr=0.25),
            lambda x, g, i, j: x[i, j] - (g[i, j] > 0) / 4,
            g=MATRIX,
            seconds=(6,),
        ),
    ),
    _update("signum_update", formulas.single(formulas.signum)),
    _update("rmspropalex_update", formulas.single(formulas.centred_rmsprop)),
    _update("ftml_update", formulas.single(formulas.ftml)),
    _update("ftrl_update", formulas.single(formulas.lazily(formulas.ftrl, ["row_sparse"]))),
    _update("_adabelief_update", formulas.single(formulas.adabelief, scale_is_input=True)),
    _update("_adamw_update", formulas.single(formulas.adamw, scale_is_input=True)),
    _update("_sparse_adagrad_update", formulas.single(formulas.adagrad)),
    _update("_contrib_group_adagrad_update", formulas.single(formulas.group_adagrad)),
    Operator("lamb_update_phase1", formulas.single(formulas.lamb_direction)),
    Operator("lamb_update_phase2", formulas.single(formulas.lamb_step)),
    _mixed("mp_sgd_update", formulas.single(formulas.mixed(formulas.sgd)), extent=moves),
    _mixed("mp_sgd_mom_update", formulas.single(formulas.mixed(formulas.momentum)), extent=moves),
    _mixed("mp_nag_mom_update", formulas.single(formulas.mixed(formulas.nesterov))),
    _mixed("_mp_adamw_update", formulas.single(formulas.mixed(formulas.adamw), scale_is_input=True)),
    _mixed("_mp_adabelief_update", formulas.single(formulas.mixed(formulas.adabelief), scale_is_input=True)),
    Operator("mp_lamb_update_phase1", formulas.MIXED_LAMB_DIRECTION),
    Operator("mp_lamb_update_phase2", formulas.MIXED_LAMB_STEP),
    _several("multi_sgd_update", formulas.sgd, extent=moves),
    _several("multi_sgd_mom_update", formulas.momentum, extent=moves),
    _several("_multi_lamb_update", formulas.lamb),
    _several("_multi_lans_update", formulas.lans),
    _several("_multi_adamw_update", formulas.adamw, shared=1),
    _several("_multi_adabelief_update", formulas.adabelief, shared=1),
    _several("preloaded_multi_sgd_update", formulas.sgd, shared=2),
    _several("preloaded_multi_sgd_mom_update", formulas.momentum, shared=2),
    _several_mixed("multi_mp_sgd_update", formulas.sgd, extent=moves),
    _several_mixed("multi_mp_sgd_mom_update", formulas.momentum, extent=moves),
    _several_mixed("_multi_mp_lamb_update", formulas.lamb),
    _several_mixed("_multi_mp_lans_update", formulas.lans),
    _several_mixed("_multi_mp_adamw_update", formulas.adamw, shared=1),
    _several_mixed("_multi_mp_adabelief_update", formulas.adabelief, shared=1),
    _several_mixed("preloaded_multi_mp_sgd_update", formulas.sgd, shared=2),
    _several_mixed("preloaded_multi_mp_sgd_mom_update", formulas.momentum, shared=2),
    Operator("multi_sum_sq", Formula(formulas.sums_of_squares), traits=_LIST),
    Operator("multi_lars", Formula(formulas.lars_rates), traits=_LIST),
)
