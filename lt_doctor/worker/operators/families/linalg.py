"""Linear algebra: factors, inverses and eigenvalues."""

from functools import partial

from ...spec.probe import Pattern
from ..entry import Domain, Operator, Trait
from ..formula import Formula, attribute
from ..formulas import linalg as formulas
from ..lazy import numpy
from ..probes import PER_ROW, SQUARES, Keywords, closed_form, nd, rehearsed, script

# These get matrices that are symmetric and positive definite.
_definite = partial(Operator, domains={0: lambda _: Domain("matrices")})

# For the probes.
# These two work in place, where a folded output would drift off. A matrix of one 1 stays as it is.
_TINY_MATRICES: Keywords = {"x": Pattern(lambda r, c: (c, 1, 1), fill=1), "seconds": (400,)}
_EIGENVALUES = "y = nd.linalg.syevd(x, out=[vectors, out])[1]"

OPERATORS = (
    _definite(
        "_linalg_potrf",
        Formula(formulas.cholesky),
        probes=lambda: rehearsed("_linalg_potrf", seconds=30, **SQUARES),
    ),
    _definite(
        "_linalg_potri",
        Formula(formulas.inverse_from_factor),
        probes=lambda: closed_form(
            "linalg_potri",
            nd("linalg.potri"),
            lambda x, i: x[i, 0, 0] ** -2,
            "axis",
            out=lambda r, c: (c, 1, 1),
            **_TINY_MATRICES,
        ),
    ),
    _definite(
        "_linalg_trsm",
        Formula(formulas.triangular_solve),
        probes=lambda: rehearsed(
            "_linalg_trsm", lambda r, c: [(c, c), (r, c)], width=16, rightside=True, seconds=15
        ),
    ),
    _definite(
        "_linalg_inverse",
        Formula(lambda _, x: numpy.linalg.inv(formulas.well_conditioned(x))),
        probes=lambda: rehearsed("_linalg_inverse", seconds=60, **SQUARES),
    ),
    _definite(
        "_linalg_det",
        Formula(lambda _, x: numpy.linalg.det(formulas.well_conditioned(x))),
        probes=lambda: rehearsed("_linalg_det", out=PER_ROW, workspace_bytes=4.2, seconds=40, **SQUARES),
    ),
    _definite(
        "_linalg_slogdet", Formula(lambda _, x: tuple(numpy.linalg.slogdet(formulas.well_conditioned(x))))
    ),
    _definite("_linalg_sumlogdiag", Formula(lambda _, x: numpy.log(x.diagonal(0, -2, -1)).sum(-1))),
    _definite("_npi_cholesky", Formula(formulas.cholesky)),
    _definite("_npi_solve", Formula(lambda _, a, b: numpy.linalg.solve(formulas.well_conditioned(a), b))),
    _definite("_npi_eigvalsh"),
    _definite(
        "_linalg_syevd",
        traits=Trait.FREE_ORDER,
        probes=lambda: closed_form(
            "linalg_syevd",
            script("_linalg_syevd", _EIGENVALUES, "x", function="nd.linalg.syevd", takes_out=True),
            lambda x, vectors, i: (
                x[i, 0, 0] + 0 * vectors[i, 0, 0]
            ),  # it works in `vectors`, so that place must be private too
            "axis",
            vectors=lambda r, c: (c, 1, 1),
            out=lambda r, c: (c, 1),
            **_TINY_MATRICES,
        ),
    ),
    _definite("_npi_eig _npi_eigh _npi_eigvals", traits=Trait.FREE_ORDER),
    Operator("_npi_svd", traits=Trait.FREE_ORDER),
    Operator(
        "_linalg_trmm",
        Formula(lambda call, a, b: formulas.times(call, formulas.triangle(call, a), b)),
        probes=lambda: rehearsed(
            "_linalg_trmm", lambda r, c: [(c, c), (r, c)], width=16, rightside=True, seconds=15
        ),
    ),
    Operator(
        "_linalg_extractdiag", Formula(lambda call, x: x.diagonal(attribute(call, "offset", 0), -2, -1))
    ),
    Operator("_linalg_makediag", Formula(formulas.make_diagonal)),
    Operator(
        "_linalg_gelqf",
        probes=lambda: rehearsed("_linalg_gelqf", lambda r, c: [(r, 2, c // 2)], width=1024, seconds=15),
    ),
    Operator("_npi_lstsq", traits=Trait.SHAPED_BY_VALUES),
    Operator("_linalg_extracttrian _linalg_maketrian"),
    Operator("_npi_pinv _npi_pinv_scalar_rcond _npi_qr _npi_tensorinv _npi_tensorsolve"),
)
