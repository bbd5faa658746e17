"""Linear algebra: factors, inverses and eigenvalues."""

from functools import partial

from ..entry import Domain, Operator, Trait

# These get matrices that are symmetric and positive definite.
_definite = partial(Operator, domains={0: lambda _: Domain("matrices")})

OPERATORS = (
    _definite("_linalg_potrf"),
    _definite("_linalg_potri"),
    _definite("_linalg_trsm"),
    _definite("_linalg_inverse"),
    _definite("_linalg_det"),
    _definite("_linalg_slogdet"),
    _definite("_linalg_sumlogdiag"),
    _definite("_npi_cholesky"),
    _definite("_npi_solve"),
    _definite("_npi_eigvalsh"),
    _definite("_linalg_syevd", traits=Trait.FREE_ORDER),
    _definite("_npi_eig _npi_eigh _npi_eigvals", traits=Trait.FREE_ORDER),
    Operator("_npi_svd", traits=Trait.FREE_ORDER),
)
