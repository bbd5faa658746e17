"""Calls of the operators that work on plain arrays."""

import numpy

from .drawing import Input, between, cases, fixed, ids, normal, positive

FLAG = [..., True, False]
AWAY_FROM_ZERO = Input(numpy.array([-1.9, -1.3, -0.6, 0.55, 0.9, 1.7], "float32"))
HALVES = fixed([-2.5, -1.5, -0.5, -0.3, 0, 0.5, 1.5, 2.5, 2.7, 3])


def _both(names):
    return " ".join(f"{name} _npi_{name}" for name in names.split())


def _each(pattern, names):
    return " ".join(pattern.replace("*", name) for name in names.split())


def _elementwise():
    plain = "arcsinh arctan cbrt cos cosh degrees exp expm1 negative radians sin sinh square tanh"
    yield from cases(_both(plain) + " abs _npi_absolute erf softsign mish log_sigmoid rcbrt", (3, 4))
    yield from cases("relu sigmoid _npx_relu _npx_sigmoid _contrib_div_sqrt_dim", (3, 4))
    yield from cases(_both("arccos arcsin arctanh tan log1p") + " erfinv", between(-0.98, 0.98, 30))
    yield from cases(_both("arccosh log log10 log2 reciprocal sqrt") + " rsqrt", between(1.1, 9, 3, 4))
    yield from cases("gamma gammaln digamma", between(0.1, 6, 30))
    yield from cases(_both("ceil fix floor logical_not rint sign trunc") + " round", HALVES)
    yield from cases(_both("rint") + " round sign _contrib_round_ste _contrib_sign_ste", (9,))
    yield from cases(
        _each("_npi_is*", "finite inf nan neginf posinf"), fixed([1, numpy.nan, numpy.inf, -numpy.inf])
    )
    yield from cases("smooth_l1", (20,), scalar=[0.5, 1, 3])
    yield from cases("clip", (20,), a_min=[-1, 0, "-inf"], a_max=[0.5, 1e30])
    yield from cases("hard_sigmoid", (20,), alpha=[..., 1], beta=[..., 0.1])
    yield from cases("_contrib_quadratic", (5,), a=[..., 2], b=[..., 3], c=[..., 4])
    yield from cases("_copy _npi_copy _np_copy BlockGrad make_loss zeros_like ones_like", (2, 3))
    yield from cases("_identity_with_attr_like_rhs", (2, 3), (2, 3))
    yield from cases("cast_storage", fixed([[0, 0], [1, 2]]), stype=["csr", "row_sparse"])
    yield from cases("Cast amp_cast", (9,), dtype=["float16", "float64"])
    yield from cases("Cast", HALVES, dtype=["int8", "int32", "uint8", "bool"])
    yield from cases("Cast", ids(-300, 300, 9, dtype="int32"), dtype=["int8", "uint8", "float16"])
    yield from cases("amp_multicast", (3,), (3,), num_outputs=2, cast_narrow=FLAG)


def _arithmetic():
    yield from cases(
        _each("elemwise_*", "add sub mul div") + " _maximum _minimum _hypot _mod", (3, 4), (3, 4)
    )
    yield from cases("_grad_add", (3,), (3,), modes=[False])
    smooth = _each("broadcast_*", "add sub mul div maximum minimum hypot mod")
    in_np = "add subtract multiply true_divide mod arctan2 copysign fmod fmax fmin logaddexp"
    yield from cases(f"{smooth} _npi_hypot {_each('_npi_*', in_np)}", (3, 1, 4), positive(1, 2, 4))
    yield from cases("_power broadcast_power _npi_power", positive(3, 4), (3, 4))
    tests = "equal not_equal greater greater_equal lesser lesser_equal logical_and logical_or logical_xor"
    tests_in_np = tests.replace("lesser", "less")
    yield from cases(
        f"{_each('_* broadcast_*', tests)} {_each('_npi_*', tests_in_np)}", ids(-1, 2, 30), ids(-1, 2, 30)
    )
    with_scalar = f"{_each('_*_scalar', tests)} {_each('_npi_*_scalar', tests_in_np)}"
    yield from cases(with_scalar, fixed([-1, 0, 0.1, 0.7, 1]), scalar=[0, 0.1, 0.7])
    scaled = _each("_*_scalar", "plus minus rminus mul div rdiv maximum minimum hypot mod rmod")
    reflected = "rsubtract rtrue_divide rmod rarctan2 rcopysign rfmod"
    yield from cases(
        f"{scaled} {_each('_npi_*_scalar', f'{in_np} {reflected}')}", AWAY_FROM_ZERO, scalar=[-0.7, 2]
    )
    yield from cases(_each("_*_scalar _npi_*_scalar", "power rpower"), positive(9), scalar=[0.5, 2])
    for dtype in ("int32", "float32"):
        whole = "floor_divide mod fmod" + " gcd lcm bitwise_and bitwise_or bitwise_xor" * (dtype == "int32")
        a, b = ids(-9, 9, 20, dtype=dtype), fixed([-4, -3, 2, 5] * 5, dtype)
        yield from cases(_each("_npi_*", whole) + " broadcast_mod broadcast_div", a, b)
        yield from cases(_each("_npi_*_scalar", whole + " rfloor_divide"), b, scalar=[-3, 6])
    yield from cases("_npi_copysign_scalar _npi_rcopysign_scalar", (9,), scalar=[-1, 2], modes=[False])
    yield from cases("add_n", (2, 3), (2, 3), (2, 3), num_args=3)
    for condition in (ids(0, 2, 3, 3), fixed([0, 2, 0])):
        yield from cases("where _npi_where", condition, (3, 3), (3, 3))
        yield from cases("_npi_where_lscalar _npi_where_rscalar", condition, (3, 3), scalar=[..., 2])
        yield from cases("_npi_where_scalar2", condition, x=[..., 3], y=[..., 2])


def _creation():
    yield from cases("_zeros _ones _npi_zeros _npi_ones", shape=[(2, 3), 4], dtype=[..., "float32"])
    yield from cases("_full _npi_full", shape=(2, 3), value=[-1.5, "inf"], dtype="float32")
    yield from cases("_npi_full", shape=3, double_value=1.5, int_value=-2, uint_value=7, value_type=[0, 1, 2])
    yield from cases("_npi_full_like", fixed(normal(2, 3)), fill_value=2.5)
    yield from cases("_eye _npi_eye", N=3, M=[..., 5], k=[..., -1, 2], dtype="float32")
    yield from cases(
        "_arange", start=[1, 2.5], stop=[..., None, 7], step=[..., 0.3], repeat=[..., 2], dtype="float32"
    )
    yield from cases("_arange _npi_arange", start=5, stop=-1, step=[-1, -2.5], dtype="float32")
    yield from cases(
        "_contrib_arange_like",
        fixed(normal(2, 4)),
        start=[..., 2],
        step=[..., 0.5],
        repeat=[..., 2],
        axis=[..., -1, 0],
    )
    yield from cases(
        "_linspace _npi_linspace", start=1, stop=4, num=[1, 5], endpoint=[True, False], dtype="float32"
    )
    ends = {
        f"{end}_{kind}": n for end, n in (("start", 1), ("stop", 4)) for kind in ("int", "uint", "double")
    }
    yield from cases("_npi_linspace", num=5, endpoint=FLAG, value_type=[0, 2], **ends)


def _numpy_extras():
    yield from cases("_npi_rot90", (2, 3, 4), k=[1, 2, -1], axes=[(0, 1), (2, 0)])
    yield from cases("_npi_rollaxis", (2, 3, 4), axis=[1, -1], start=[..., 1])
    yield from cases(
        _each("_npi_atleast_* _np_atleast_*", "1d 2d 3d"), fixed([1, 2]), fixed([[3]]), num_args=2
    )
    yield from cases("_npi_diagflat _np_diagflat", (2, 2), k=[..., -1])
    yield from cases("_npi_tri", N=3, M=[..., 4], k=[..., 1])
    yield from cases("_npi_identity", shape=(3, 3))
    yield from cases("_npi_hanning _npi_hamming _npi_blackman", M=[1, 6])
    yield from cases("_npi_logspace", start=0, stop=2, num=4, endpoint=FLAG, base=[..., 2])
    yield from cases("_npi_polyval _npi_ldexp", (3,), (3,))
    yield from cases("_npi_cross", (3, 3), (3, 3), axisa=[..., 0], axisb=[..., 0], axisc=[..., 0])
    yield from cases("_npi_average", (3, 4), axis=[..., 1], weighted=False)
    yield from cases("_npi_average", (3, 4), positive(3, 4), axis=[..., 1], returned=FLAG)
    yield from cases("_npx_index_add", (3, 4), fixed([[0, 2, 0], [1, 3, 1]], "int32"), (3,))


def _reductions():
    axes = [..., None, (), 1, -1, (0, 2), (0, 1, 2)]
    yield from cases(
        "sum mean prod nansum nanprod max min",
        (2, 3, 4),
        axis=axes,
        keepdims=[..., True],
        exclude=[..., True],
    )
    yield from cases("nansum nanprod", fixed([[1, numpy.nan], [2, 3]]), axis=[..., 0])
    yield from cases(
        _each("_npi_* _np_*", "sum prod max min") + " _npi_mean", (2, 3, 4), axis=axes, keepdims=[..., True]
    )
    yield from cases(
        "_npi_sum _np_sum _npi_cumsum _np_cumsum cumsum",
        fixed(between(0, 5, 2, 3)),
        axis=[..., 1],
        dtype=[..., "int32"],
    )
    yield from cases("_npi_cumsum _np_cumsum", (2, 3), axis=[..., 0, -1])
    yield from cases(_each("_npi_* _np_*", "all any"), ids(0, 2, 2, 3, 2), axis=axes, keepdims=[..., True])
    yield from cases(
        "_npi_var _npi_std", (2, 3, 4), axis=[..., 1, (0, 2)], keepdims=[..., True], ddof=[..., 1]
    )
    yield from cases("norm", (2, 3, 4), ord=[..., 1], axis=[..., 1, -1, (0, 2)], keepdims=[..., True])
    yield from cases("_npi_norm", (3, 4), ord=2, flag=[-2, 1], keepdims=[..., True])
    yield from cases("_npi_norm", (3, 4), ord=[1, 2, 3], flag=-1, axis=[(0,), (1,)], keepdims=[..., True])
    yield from cases("moments", (2, 3, 4), axes=[..., (1,), (0, 2)], keepdims=[..., True])
    yield from cases(
        "_square_sum", Input(normal(3, 4).values, False, "row_sparse"), axis=[0, 1], keepdims=FLAG
    )
    yield from cases(
        "_npi_trace _np_trace _npi_diagonal _np_diagonal",
        (3, 4, 5),
        offset=[..., 1, -1],
        axis1=[..., 2],
        axis2=[..., 1],
    )
    yield from cases("_npi_diff", (3, 4), n=[..., 2], axis=[..., 0])
    for x in (fixed([1, 2]), fixed([1, numpy.inf])):
        yield from cases("all_finite", x, init_output=[..., True])
        yield from cases("multi_all_finite", fixed([3]), x, num_arrays=2)
        yield from cases("multi_sum_sq", fixed([3]), x, num_arrays=2, scale=[..., 3])


def _searching():
    for x in (fixed(normal(2, 3, 4)), ids(0, 2, 2, 3, 4)):
        yield from cases(_both("argmax argmin"), x, axis=[..., 0, -1], keepdims=[..., True])
    yield from cases("argmax_channel", fixed(normal(3, 4)))
    yield from cases("sort", (2, 3, 4), axis=[..., None, 1], is_ascend=FLAG)
    yield from cases("argsort", fixed(normal(2, 3, 4)), axis=[..., None, 1], is_ascend=FLAG)
    ranking = {"axis": [..., None, 1], "k": [..., 0, 2], "is_ascend": [..., True]}
    yield from cases("topk", fixed(normal(2, 3, 4)), ret_typ=[..., "mask"], **ranking)
    yield from cases("topk", (2, 3, 4), ret_typ=["value", "both"], **ranking)
    yield from cases("_npi_bincount", ids(0, 4, 9, dtype="int32"), minlength=[..., 7])
    yield from cases("_npi_bincount", ids(0, 4, 9, dtype="int32"), fixed(normal(9)), has_weights=True)
    yield from cases("_npx_nonzero", ids(0, 2, 3, 4))


def _indexing():
    for begin, end, step in (
        ((1,), (3,), ...),
        ((None, -3), (2, None), (1, 2)),
        ((None, 3), (None, 0), (-1, -2)),
    ):
        yield from cases("slice", (4, 5), begin=begin, end=end, step=step)
        yield from cases(
            "_slice_assign_scalar", fixed(normal(4, 5)), begin=begin, end=end, step=step, scalar=[..., 2]
        )
    yield from cases("_slice_assign", fixed(normal(4, 5)), fixed(normal(2, 5)), begin=(1,), end=(3,))
    yield from cases("slice_axis", (4, 5), axis=[0, -1], begin=[0, -3], end=[None, 3, -1])
    yield from cases("slice_like", (4, 5, 3), (2, 3, 2), axes=[..., (), (0,), (-1, 1)])
    yield from cases(
        "Embedding",
        ids(0, 5, 2, 4),
        (5, 3),
        input_dim=5,
        output_dim=3,
        sparse_grad=FLAG,
    )
    table = Input(normal(5, 3).values, False, "row_sparse")
    yield from cases("Embedding _contrib_SparseEmbedding", ids(0, 5, 4), table, input_dim=5, output_dim=3)
    for chosen in (ids(0, 3, 2, 4), ids(-5, 9, 2, 4), fixed([0.7, 1.2])):
        yield from cases("take", (3, 4, 5), chosen, axis=[..., 1, -1], mode=[..., "wrap"])
    yield from cases("take", (3, 4), ids(0, 3, 5), mode="raise")
    yield from cases(
        "pick", (3, 3, 3), ids(-4, 7, 3, 3), axis=[..., 0, 1], keepdims=[..., True], mode=[..., "wrap"]
    )
    yield from cases("batch_take", fixed(normal(3, 4)), ids(0, 4, 3, dtype="int32"))
    yield from cases("one_hot", ids(-1, 5, 2, 4), depth=4, on_value=[..., 3], off_value=[..., -1])
    places = fixed([[0, 2, 1], [3, 0, 0]])
    yield from cases("gather_nd", (3, 4, 2), places)
    yield from cases("gather_nd", fixed(normal(3, 4)), ids(-3, 3, 2, 5, 2))
    yield from cases("scatter_nd", (3, 2), places, shape=(3, 4, 2))
    yield from cases("_scatter_set_nd", fixed(normal(3, 4)), fixed(normal(3)), places, shape=(3, 4))
    yield from cases("_contrib_index_copy", (4, 2), fixed([3, 0], "int64"), (2, 2))
    yield from cases("_contrib_boolean_mask", (4, 2), fixed([1, 0, 1, 1]), axis=[..., 0])
    yield from cases("_npi_advanced_indexing", (4, 2), fixed([3, 1, 0], "int64"))
    yield from cases(
        "_sparse_retain", Input(normal(4, 2).values, False, "row_sparse"), fixed([0, 2], "int64")
    )
    yield from cases("_ravel_multi_index", places, shape=(3, 4))
    yield from cases("_unravel_index", ids(0, 12, 5), shape=(3, 4))
    for shape in ((3,), (3, 4)):
        yield from cases("diag _npi_diag _np_diag _npi_tril _npi_triu", shape, k=[..., 1, -1])
    yield from cases("diag", (2, 3, 4), k=[..., 1], axis1=[..., 2], axis2=[..., 1])
    for use, lengths in ((False, []), (True, [fixed([1, 3, 2])])):
        yield from cases(
            "SequenceMask", (3, 3, 2), *lengths, use_sequence_length=use, axis=[..., 1], value=[..., -2]
        )
        yield from cases(
            "SequenceLast", (3, 3, 2), *lengths, use_sequence_length=use, axis=[..., 1], modes=[use]
        )
        yield from cases("SequenceReverse", (3, 3, 2), *lengths, use_sequence_length=use)


def _layout():
    codes = [(-1,), (0, -1), (-1, 0), (-2,), (-3, 0), (0, -3), (-4, 1, -1, -2), (4, 0, 2), (4, 6)]
    yield from cases("Reshape", (2, 3, 4), shape=codes, reverse=[..., True])
    yield from cases("Reshape", (2, 3, 4), target_shape=[(2, 0), (2, 4, 3)], keep_highest=[..., True])
    yield from cases(
        "_npx_reshape",
        (2, 1, 4),
        newshape=[(-2, -1), (-2, -3, -4), (-5, -2), (-6, 1, -1, -4)],
        reverse=[..., True],
    )
    yield from cases("_np_reshape", (2, 3, 4), newshape=[(-1,), (4, -1, 2)], order=[..., "C"])
    yield from cases("reshape_like", (6, 4), (2, 3, 4))
    yield from cases(
        "reshape_like",
        (6, 4),
        (5, 2, 3),
        lhs_begin=[..., 0],
        lhs_end=[1, -1],
        rhs_begin=[1, -2],
        rhs_end=[..., 3],
    )
    yield from cases("Flatten", (2, 3, 4))
    yield from cases("shape_array size_array", fixed(normal(2, 3)))
    yield from cases("expand_dims", (2, 3), axis=[0, 2, -1, -2])
    yield from cases("squeeze _npi_squeeze _np_squeeze", (1, 3, 1), axis=[..., 0, (0, -1)])
    yield from cases("transpose _npi_transpose _np_transpose", (2, 3, 4), axes=[..., (1, 0, 2), (2, 0, 1)])
    yield from cases("SwapAxis", (2, 3, 4), dim1=[..., 1, -1], dim2=[..., 2])
    yield from cases("_npi_moveaxis _np_moveaxis", (2, 3, 4), source=[(0,), (-1,)], destination=[(1,), (2,)])
    yield from cases("_npi_roll _np_roll", (3, 4), shift=[(1,), (-5,)], axis=[..., (1,)])
    yield from cases("reverse _npi_flip", (2, 3, 4), axis=[0, (1, 2)])
    yield from cases("Concat _rnn_param_concat", (2, 3), (2, 3), num_args=2, dim=[..., 0, -1])
    yield from cases("_npi_concatenate", (2, 3), (2, 3), num_args=2, axis=[..., None, 1], dim=[..., 0])
    yield from cases("stack _npi_stack", (2, 3), (2, 3), num_args=2, axis=[..., 1, -1])
    for shape in ((3,), (2, 3)):
        yield from cases(_each("_npi_*stack", "h v d column_"), shape, shape, num_args=2)
    yield from cases("SliceChannel", (2, 2, 2), num_outputs=2, axis=[..., 0, -1], squeeze_axis=FLAG)
    yield from cases("_split_v2", (4, 4), indices=(0, 1, 3), axis=[..., 0])
    yield from cases("_split_v2", (4, 4), indices=(), sections=4, axis=[..., 0], squeeze_axis=FLAG)
    yield from cases("tile", (2, 3), reps=[2, (2, 1), (2, 1, 3)])
    yield from cases("repeat", (2, 3), repeats=2, axis=[..., 0, -1])
    yield from cases("_npi_repeats", fixed(normal(2, 2)), repeats=[(2,), (1, 3)], axis=0)
    yield from cases("broadcast_to", (1, 3), shape=[(2, 3), (2, 0)])
    yield from cases("_npi_broadcast_to", (1, 3), shape=[(2, 3), (4, 2, -2)])
    yield from cases("broadcast_axis", (1, 3, 1), axis=(0, 2), size=(2, 4))
    yield from cases("broadcast_like", (1, 3), (2, 3))
    yield from cases("broadcast_like", (1, 3), (2, 5, 4), lhs_axes=(0,), rhs_axes=[(1,), (-1,)])
    modes = ["constant", "edge", "reflect"]
    yield from cases(
        "Pad", (1, 2, 3, 4), mode=modes, pad_width=(0, 0, 0, 0, 1, 2, 0, 3), constant_value=[..., 2]
    )
    yield from cases("Pad", (1, 1, 3, 3, 3), mode=modes, pad_width=(0, 0, 0, 0, 1, 2, 0, 1, 2, 2))
    yield from cases(
        "_npi_pad",
        fixed(normal(3, 4)),
        mode=[*modes, "symmetric", "maximum", "minimum"],
        pad_width=((1, 2), (2, 0)),
    )
    yield from cases(
        "_npi_pad", (3, 4), pad_width=((1, 2), (2, 0)), constant_value=[..., 2], constant_values=[..., 2]
    )


def _products():
    flips = {"transpose_a": [..., True], "transpose_b": [..., True]}
    for a, b in (((3, 3), (3, 3)), ((3,), (3,)), ((3, 2, 3), (3, 4, 3))):
        yield from cases("dot", a, b, **flips)
    yield from cases("dot", Input(ids(0, 2, 3, 3).values, False, "csr"), (3, 2), transpose_a=FLAG)
    for shape in ((2, 3, 3), (2, 2, 3, 3)):
        yield from cases("batch_dot", shape, shape, **flips)
    cube = (3, 3, 3, 3)
    yield from cases("_linalg_gemm2", cube, cube, alpha=[..., 2], axis=[..., 0, 1], **flips)
    yield from cases("_linalg_gemm", cube, cube, cube, alpha=[..., 2], beta=[..., 3], axis=[..., 1], **flips)
    for a, b in (((2, 3), (3, 4)), ((2, 2, 3), (2, 3, 4)), ((3,), (3, 2))):
        yield from cases("_npi_dot _np_dot _npi_matmul _npi_kron", a, b)
    yield from cases("_npi_tensordot", (2, 3, 4), (4, 2), a_axes_summed=(0, 2), b_axes_summed=(1, 0))
    yield from cases("_npi_tensordot_int_axes", (3, 3), (3, 3), axes=[0, 1, 2])
    yield from cases(
        "_npi_einsum", (2, 3), (3, 4), num_args=2, subscripts=["ij,jk->ki", "ij,jk"], optimize=[..., 1]
    )
    yield from cases("khatri_rao", fixed(normal(2, 3)), fixed(normal(4, 3)))
    square = Input(normal(2, 3, 3).values + 4 * numpy.eye(3, dtype="float32"))
    definite = Input(square.values @ square.values.swapaxes(1, 2))
    yield from cases("_linalg_potrf _npi_cholesky", definite)
    yield from cases("_linalg_potri", Input(numpy.tril(square.values)))
    yield from cases("_linalg_inverse _linalg_det _linalg_slogdet _linalg_sumlogdiag", square)
    yield from cases("_npi_solve", square, (2, 3, 2))
    yield from cases(
        "_linalg_trsm _linalg_trmm",
        square,
        (2, 3, 3),
        transpose=FLAG,
        rightside=[..., True],
        lower=[..., False],
        alpha=[..., 2],
    )
    yield from cases("_linalg_syrk", (2, 3, 4), transpose=FLAG, alpha=[..., 2])
    yield from cases("_linalg_extractdiag _linalg_makediag", (2, 3, 3), offset=[..., 1, -2])


def _sampling():
    many = 4000
    laws = {
        "uniform": {"low": -1, "high": 3},
        "normal": {"loc": 2, "scale": 3},
        "exponential": {"lam": 3},
        "gamma": {"alpha": 0.7, "beta": 3},
        "poisson": {"lam": 20},
        "binomial": {"n": 9, "p": 0.3},
        "negative_binomial": {"k": 3, "p": 0.3},
        "generalized_negative_binomial": {"mu": 3, "alpha": 0.4},
    }
    for name, law in laws.items():
        yield from cases(f"_random_{name}", shape=(2, many), **law)
        yield from cases(f"_random_{name}_like", fixed(normal(2, many)), **law)
        yield from cases(
            f"_sample_{name}", *(fixed([value, 2 * value]) for value in law.values()), shape=many
        )
    yield from cases(
        "_random_uniform _random_normal _random_exponential _random_gamma _random_poisson", shape=many
    )
    yield from cases("_random_randint", low=-2, high=5, shape=many)
    yield from cases("_npi_uniform", low=-1, high=3, size=(many,))
    located = _each("_npi_*", "normal gumbel laplace logistic")
    yield from cases(located, loc=2, scale=3, size=(many,))
    yield from cases(located, fixed(positive(many)), loc=2, scale=None, size=[..., (2, many)])
    yield from cases("_npi_exponential _npi_rayleigh", scale=3, size=(many,))
    yield from cases("_npi_gamma", shape=2, scale=3, size=(many,))
    yield from cases(
        "_sample_multinomial _sample_categorical", fixed([[0.1, 0.2, 0.7], [0.5, 0.5, 0]]), shape=many
    )
    yield from cases("_shuffle", fixed(normal(50)))


def every():
    for family in (
        _elementwise,
        _arithmetic,
        _creation,
        _numpy_extras,
        _reductions,
        _searching,
        _indexing,
        _layout,
        _products,
        _sampling,
    ):
        yield from family()
