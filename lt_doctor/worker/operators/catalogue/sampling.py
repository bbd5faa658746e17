"""Random operators. Each sees a flat buffer, so it has one layout. Each value must lie in its range."""

from typing import Any, List

from ...spec.probe import Probe
from .entry import MATRIX, PER_ROW, Keywords, constant, in_np, nd, np, operator, script

_MULTINOMIAL = """\
draw = getattr(nd.random, "categorical", nd.random.multinomial)  # its name from 2.0
y = draw(x, shape=c, out=out)"""


def _in_nd(name: str, least: float, most: float, seconds: float, **parameters: Any) -> List[Probe]:
    call = nd(f"random.{name}", "", shape=MATRIX, op=f"_random_{name}", **parameters)
    spread = (most - least) / 2
    return operator(
        f"random_{name}", call, lambda: least + spread, "elements", tolerance=spread, seconds=(seconds,)
    )


def _in_np(name: str, least: float, most: float, workspace_bytes: int = 4, **parameters: Any) -> List[Probe]:
    """Return the probe of a function of mx.np.random. Those first draw noise into a buffer of their own."""
    arguments, spread = {"size": MATRIX, "op": f"_npi_{name}", **parameters}, (most - least) / 2
    fields: Keywords = {"tolerance": spread, "workspace_bytes": workspace_bytes, "seconds": (90,)}
    return in_np(f"random.{name}", "", lambda: least + spread, arguments=arguments, **fields)


# By chance, fewer than one value in 10^10 lies outside these ranges.
PROBES = [
    *operator(
        "random_uniform",
        nd("random.uniform", "", low=2, high=3, shape=MATRIX, op="_random_uniform"),
        lambda: 2.5,
        "elements",
        np=np("random.uniform", "", low=2, high=3, size=MATRIX, op="_npi_uniform"),
        twin={"workspace_bytes": 4},
        tolerance=0.5,
        seconds=(40,),
    ),
    *operator(
        "random_randint",
        nd("random.randint", "", low=3, high=6, shape=MATRIX, op="_random_randint"),
        lambda: (3, 4, 5),
        "elements",
        dtype="int32",
        seconds=(60,),
    ),
    *_in_nd("normal", 4, 6, 60, loc=5, scale=0.1),
    *_in_nd("exponential", 0, 30, 60),
    *_in_nd("gamma", 1, 9, 130, alpha=100, beta=0.05),
    *_in_nd("poisson", 0, 20, 90, lam=1),
    *_in_nd("negative_binomial", 0, 40, 220, k=1, p=0.5),
    *_in_nd("generalized_negative_binomial", 0, 40, 220, mu=1, alpha=1),
    *_in_np("normal", 4, 6, loc=5, scale=0.1),
    *_in_np("exponential", 0, 30),
    *_in_np("gamma", 1, 9, 40, shape=100, scale=0.05),
    *_in_np("gumbel", 4, 6, loc=5, scale=0.03),
    *_in_np("laplace", 4, 6, loc=5, scale=0.03),
    *_in_np("logistic", 4, 6, loc=5, scale=0.03),
    *_in_np("pareto", 0, 0.5, a=100),
    *_in_np("rayleigh", 0, 8, scale=1),
    *_in_np("weibull", 0.7, 1.3, a=100),
    *in_np(
        "random.choice",
        "",
        lambda: (0, 1, 2),
        arguments={"a": 3, "size": MATRIX, "op": "_npi_choice"},
        dtype="int64",
        workspace_bytes=8,
        seconds=(90,),
    ),
    *in_np(
        "random.bernoulli",
        "",
        lambda: (0, 1),
        call=script(
            "_npi_bernoulli",
            "y = npx.random.bernoulli(prob=0.5, size=(r, c), out=out)",
            function="npx.random.bernoulli",
            takes_out=True,
            numpy_mode=True,
        ),
        workspace_bytes=4,
        seconds=(40,),
    ),
    # One draw for each row, which is all but certain to fall on its last class.
    *in_np(
        "random.multinomial",
        "",
        lambda c, j: int(j == c - 1),
        call=script(
            "_npi_multinomial",
            "y = np.random.multinomial(1, [0.0] * (c - 1) + [1.0], size=r)",
            function="np.random.multinomial",
            numpy_mode=True,
        ),
        dtype="int64",
        seconds=(15,),
    ),
    *operator(
        "sample_poisson",
        nd("_internal._sample_poisson", shape=lambda r, c: c, op="_sample_poisson"),
        lambda: 10,
        "elements",
        x=constant(PER_ROW, 1),
        tolerance=10,
        seconds=(110,),
    ),
    *operator(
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
    *operator(
        "shuffle", nd("shuffle", op="_shuffle"), lambda: 2, "elements", x=constant(MATRIX, 2), seconds=(4,)
    ),
]
