"""Operators that draw random numbers."""

from functools import partial

from ...spec.call import Call
from ..common import creates
from ..entry import Domain, Operator, Trait, always


def _probabilities(_: Call) -> Domain:
    return Domain("probabilities")


_in_nd = partial(Operator, traits=Trait.FILLS_OUT, is_random=always)
# These may take their parameters as arrays. One that is given a negative parameter may never return.
_sampler = partial(Operator, traits=Trait.POSITIVE_INPUTS, is_random=always)

OPERATORS = (
    _in_nd("_random_uniform", extent=creates),
    _in_nd("_random_normal", extent=creates),
    _in_nd("_random_randint"),
    _in_nd("_random_exponential"),
    _in_nd("_random_gamma"),
    _in_nd("_random_poisson"),
    _in_nd("_random_binomial"),
    _in_nd("_random_negative_binomial"),
    _in_nd("_random_generalized_negative_binomial"),
    _in_nd(
        "_random_uniform_like _random_normal_like _random_exponential_like _random_gamma_like"
        " _random_poisson_like _random_negative_binomial_like _random_generalized_negative_binomial_like"
    ),
    # Densities draw nothing. They are judged as loosely, since made-up data leaves their support.
    _in_nd(
        "_random_pdf_uniform _random_pdf_normal _random_pdf_exponential _random_pdf_gamma _random_pdf_poisson"
        " _random_pdf_dirichlet _random_pdf_negative_binomial _random_pdf_generalized_negative_binomial"
    ),
    _sampler("_npi_uniform", extent=creates),
    _sampler("_npi_normal", extent=creates),
    _sampler("_npi_exponential"),
    _sampler("_npi_gamma"),
    _sampler("_npi_gumbel"),
    _sampler("_npi_laplace"),
    _sampler("_npi_logistic"),
    _sampler("_npi_pareto"),
    _sampler("_npi_rayleigh"),
    _sampler("_npi_weibull"),
    _sampler("_npi_choice"),
    _sampler("_npi_bernoulli"),
    _sampler("_npi_uniform_n _npi_normal_n _npi_powerd"),
    _sampler("_npi_multinomial", domains={0: _probabilities}),
    _sampler("_sample_multinomial _sample_categorical", domains={0: _probabilities}),
    _sampler("_sample_poisson"),
    _sampler(
        "_sample_uniform _sample_normal _sample_exponential _sample_gamma _sample_binomial"
        " _sample_negative_binomial _sample_generalized_negative_binomial _sample_unique_zipfian"
    ),
    Operator("_shuffle", is_random=always),
)
