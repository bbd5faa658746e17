"""Operators that draw random numbers."""

from functools import partial
from typing import Any, List

from ...spec.call import Call
from ...spec.probe import Probe
from ..common import creates
from ..entry import Domain, Operator, Trait, always
from ..formulas import sampling as formulas
from ..probes import MATRIX, PER_ROW, Keywords, closed_form, constant, in_np, nd, np, script


def _probabilities(_: Call) -> Domain:
    return Domain("probabilities")


_in_nd = partial(Operator, traits=Trait.FILLS_OUT, is_random=always)
# These may take their parameters as arrays. One that is given a negative parameter may never return.
_sampler = partial(Operator, traits=Trait.POSITIVE_INPUTS, is_random=always)

# For the probes. Each sees a flat buffer, so it has one layout. Each value must lie in its range, and
# by chance fewer than one in 10^10 lies outside.
_MULTINOMIAL = """\
draw = getattr(nd.random, "categorical", nd.random.multinomial)  # its name from 2.0
y = draw(x, shape=c, out=out)"""


def _nd_probes(name: str, least: float, most: float, seconds: float, **parameters: Any) -> List[Probe]:
    call = nd(f"random.{name}", "", shape=MATRIX, **parameters)
    spread = (most - least) / 2
    return closed_form(
        f"random_{name}", call, lambda: least + spread, "elements", tolerance=spread, seconds=(seconds,)
    )


def _np_probes(
    name: str, least: float, most: float, workspace_bytes: int = 4, **parameters: Any
) -> List[Probe]:
    """Return the probe of a function of mx.np.random. Those first draw noise into a buffer of their own."""
    spread = (most - least) / 2
    fields: Keywords = {"tolerance": spread, "workspace_bytes": workspace_bytes, "seconds": (90,)}
    return in_np(
        np(f"random.{name}", "", size=MATRIX, op=f"_npi_{name}", **parameters),
        lambda: least + spread,
        **fields,
    )


OPERATORS = (
    _in_nd(
        "_random_uniform",
        formulas.of_attributes(formulas.UNIFORM),
        extent=creates,
        probes=lambda: closed_form(
            "random_uniform",
            nd("random.uniform", "", low=2, high=3, shape=MATRIX),
            lambda: 2.5,
            "elements",
            np=np("random.uniform", "", low=2, high=3, size=MATRIX, op="_npi_uniform"),
            twin={"workspace_bytes": 4},
            tolerance=0.5,
            seconds=(40,),
        ),
    ),
    _in_nd(
        "_random_normal",
        formulas.of_attributes(formulas.NORMAL),
        extent=creates,
        probes=lambda: _nd_probes("normal", 4, 6, 60, loc=5, scale=0.1),
    ),
    _in_nd(
        "_random_randint",
        formulas.of_attributes(formulas.INTEGERS),
        probes=lambda: closed_form(
            "random_randint",
            nd("random.randint", "", low=3, high=6, shape=MATRIX),
            lambda: (3, 4, 5),
            "elements",
            dtype="int32",
            seconds=(60,),
        ),
    ),
    _in_nd(
        "_random_exponential",
        formulas.of_attributes(formulas.EXPONENTIAL),
        probes=lambda: _nd_probes("exponential", 0, 30, 60),
    ),
    _in_nd(
        "_random_gamma",
        formulas.of_attributes(formulas.GAMMA),
        probes=lambda: _nd_probes("gamma", 1, 9, 130, alpha=100, beta=0.05),
    ),
    _in_nd(
        "_random_poisson",
        formulas.of_attributes(formulas.POISSON),
        probes=lambda: _nd_probes("poisson", 0, 20, 90, lam=1),
    ),
    _in_nd("_random_binomial", formulas.of_attributes(formulas.BINOMIAL)),
    _in_nd(
        "_random_negative_binomial",
        formulas.of_attributes(formulas.NEGATIVE_BINOMIAL),
        probes=lambda: _nd_probes("negative_binomial", 0, 40, 220, k=1, p=0.5),
    ),
    _in_nd(
        "_random_generalized_negative_binomial",
        formulas.of_attributes(formulas.GAMMA_POISSON),
        probes=lambda: _nd_probes("generalized_negative_binomial", 0, 40, 220, mu=1, alpha=1),
    ),
    *(_in_nd(f"_random_{name}_like", formulas.of_attributes(law)) for name, law in formulas.LAWS.items()),
    # Densities draw nothing. They are judged as loosely, since made-up data leaves their support.
    _in_nd(
        "_random_pdf_uniform _random_pdf_normal _random_pdf_exponential _random_pdf_gamma _random_pdf_poisson"
        " _random_pdf_dirichlet _random_pdf_negative_binomial _random_pdf_generalized_negative_binomial"
    ),
    _sampler("_npi_uniform", formulas.of_either(formulas.UNIFORM), extent=creates),
    _sampler(
        "_npi_normal",
        formulas.of_either(formulas.NORMAL),
        extent=creates,
        probes=lambda: _np_probes("normal", 4, 6, loc=5, scale=0.1),
    ),
    _sampler(
        "_npi_exponential",
        formulas.of_either(formulas.SCALED_EXPONENTIAL),
        probes=lambda: _np_probes("exponential", 0, 30),
    ),
    _sampler(
        "_npi_gamma",
        formulas.of_either(formulas.GAMMA, "shape", "scale"),
        probes=lambda: _np_probes("gamma", 1, 9, 40, shape=100, scale=0.05),
    ),
    _sampler(
        "_npi_gumbel",
        formulas.of_either(formulas.GUMBEL),
        probes=lambda: _np_probes("gumbel", 4, 6, loc=5, scale=0.03),
    ),
    _sampler(
        "_npi_laplace",
        formulas.of_either(formulas.LAPLACE),
        probes=lambda: _np_probes("laplace", 4, 6, loc=5, scale=0.03),
    ),
    _sampler(
        "_npi_logistic",
        formulas.of_either(formulas.LOGISTIC),
        probes=lambda: _np_probes("logistic", 4, 6, loc=5, scale=0.03),
    ),
    _sampler("_npi_pareto", probes=lambda: _np_probes("pareto", 0, 0.5, a=100)),
    _sampler(
        "_npi_rayleigh",
        formulas.of_either(formulas.RAYLEIGH),
        probes=lambda: _np_probes("rayleigh", 0, 8, scale=1),
    ),
    _sampler("_npi_weibull", probes=lambda: _np_probes("weibull", 0.7, 1.3, a=100)),
    _sampler(
        "_npi_choice",
        probes=lambda: in_np(
            np("random.choice", "", a=3, size=MATRIX, op="_npi_choice"),
            lambda: (0, 1, 2),
            dtype="int64",
            workspace_bytes=8,
            seconds=(90,),
        ),
    ),
    _sampler(
        "_npi_bernoulli",
        probes=lambda: in_np(
            script(
                "_npi_bernoulli",
                "y = npx.random.bernoulli(prob=0.5, size=(r, c), out=out)",
                function="npx.random.bernoulli",
                takes_out=True,
            ),
            lambda: (0, 1),
            workspace_bytes=4,
            seconds=(40,),
        ),
    ),
    _sampler("_npi_uniform_n _npi_normal_n _npi_powerd"),
    _sampler(
        "_npi_multinomial",
        domains={0: _probabilities},
        # One draw for each row, which is all but certain to fall on its last class.
        probes=lambda: in_np(
            script(
                "_npi_multinomial",
                "y = np.random.multinomial(1, [0.0] * (c - 1) + [1.0], size=r)",
                function="np.random.multinomial",
            ),
            lambda c, j: int(j == c - 1),
            dtype="int64",
            seconds=(15,),
        ),
    ),
    _sampler(
        "_sample_multinomial _sample_categorical",
        formulas.random(formulas.categorical),
        domains={0: _probabilities},
        probes=lambda: closed_form(
            "sample_multinomial",
            script("_sample_multinomial", _MULTINOMIAL, "x", takes_out=True),
            lambda: (0, 1),
            "elements",
            x=constant(lambda r, c: (r, 2), 0.5),
            out_dtype="int32",
            other_operators=("_sample_categorical",),
            workspace_bytes=4,
            seconds=(60,),
        ),
    ),
    _sampler(
        "_sample_poisson",
        formulas.of_arrays(formulas.POISSON),
        probes=lambda: closed_form(
            "sample_poisson",
            nd("_internal._sample_poisson", shape=lambda r, c: c),
            lambda: 10,
            "elements",
            x=constant(PER_ROW, 1),
            tolerance=10,
            seconds=(110,),
        ),
    ),
    *(
        _sampler(f"_sample_{name}", formulas.of_arrays(law))
        for name, law in formulas.LAWS.items()
        if name != "poisson"
    ),
    _sampler("_sample_binomial", formulas.of_arrays(formulas.BINOMIAL)),
    _sampler("_sample_unique_zipfian"),
    Operator(
        "_shuffle",
        formulas.random(formulas.shuffled),
        is_random=always,
        probes=lambda: closed_form(
            "shuffle",
            nd("shuffle", op="_shuffle"),
            lambda: 2,
            "elements",
            x=constant(MATRIX, 2),
            seconds=(4,),
        ),
    ),
)
