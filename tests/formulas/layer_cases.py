"""Calls of layers, losses and optimizers."""

import numpy

from .drawing import Input, between, cases, combinations, fixed, ids, normal, positive

FLAG = [..., True, False]
BOTH_MODES = (True, False)


def _convolutions():
    for ndim in (1, 2, 3):
        kernel, image = (3, 2, 2)[:ndim], (2, 4, *(6, 5, 4)[:ndim])
        uneven = [..., (2, 1, 2)[:ndim]]
        window = {"kernel": kernel, "stride": uneven, "dilate": uneven, "pad": [..., (1, 0, 1)[:ndim]]}
        for chosen in combinations(num_filter=6, num_group=[1, 2], no_bias=[True, False], **window):
            bias, groups = [(6,)] * (not chosen["no_bias"]), chosen["num_group"]
            yield from cases("Convolution", image, (6, 4 // groups, *kernel), *bias, **chosen)
            ending = {"adj": (1, 0, 1)[:ndim]} if "stride" in chosen else {"target_shape": (7, 6, 4)[:ndim]}
            for more in ({}, ending):
                yield from cases("Deconvolution", image, (4, 6 // groups, *kernel), *bias, **chosen, **more)
        yield from cases("im2col", image, **window)
    yield from cases(
        "Convolution", (1, 5, 5, 2), (3, 2, 2, 2), (3,), kernel=(2, 2), num_filter=3, layout="NHWC"
    )
    for groups, parts, stride in ((1, 1, 1), (2, 2, 2)):
        side, window = (
            4 // stride,
            {"kernel": (3, 3), "pad": (1, 1), "stride": (stride, stride), "num_filter": 2},
        )
        x, offsets, weight = (2, 4, 4, 4), (2, 18 * parts, side, side), (2, 4 // groups, 3, 3)
        window.update(num_group=groups, num_deformable_group=parts)
        yield from cases(
            "_contrib_DeformableConvolution _npx_deformable_convolution", x, offsets, weight, (2,), **window
        )
        modulated = "_contrib_ModulatedDeformableConvolution _npx_modulated_deformable_convolution"
        yield from cases(modulated, x, offsets, (2, 9 * parts, side, side), weight, (2,), **window)


def _pooling():
    for layout in ("NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"):
        ndim = len(layout) - 2
        x = positive(2, *(5, 7, 6, 4)[: ndim + 1])
        window = {
            "kernel": (3, 2, 2)[:ndim],
            "stride": [..., (2, 2, 1)[:ndim]],
            "pad": [..., (1, 0, 1)[:ndim]],
        }
        common = {"pooling_convention": [..., "full"], "layout": layout, **window}
        yield from cases("Pooling", x, pool_type=[..., "sum"], **common)
        yield from cases("Pooling", x, pool_type="avg", count_include_pad=FLAG, **common)
        yield from cases("Pooling", x, pool_type="lp", p_value=[1, 2, 3], **common)
        yield from cases(
            "Pooling", x, pool_type=["max", "avg", "sum"], global_pool=True, layout=layout, **window
        )
    yield from cases(
        "Pooling", (2, 2, 7), kernel=[(2,), (3,)], stride=[(1,), (2,), (3,)], pooling_convention="same"
    )
    yield from cases(
        "_contrib_AdaptiveAvgPooling2D", (2, 2, 5, 7), output_size=[..., (1,), (3,), (2, 4), (6, 7)]
    )


def _normalisations():
    for axis, length in ((..., 3), (-1, 5), (0, 2)):
        statistics = (length,), (length,), fixed(normal(length)), fixed(positive(length))
        others = " BatchNorm_v1 _contrib_BatchNormWithReLU" * (axis is ...)
        chosen = {
            "eps": [..., 0.1],
            "momentum": [..., 0.5],
            "fix_gamma": [..., False],
            "use_global_stats": [..., True],
        }
        yield from cases(
            "BatchNorm" + others, (2, 3, 4, 5), *statistics, modes=BOTH_MODES, axis=axis, **chosen
        )
        if axis is ...:
            yield from cases(
                "_contrib_SyncBatchNorm", (2, 3, 4, 5), *statistics, modes=BOTH_MODES, key="key", **chosen
            )
    for axis, length in ((..., 4), (1, 3)):
        yield from cases(
            "LayerNorm", (2, 3, 4), (length,), (length,), axis=axis, eps=[..., 0.1], output_mean_var=FLAG
        )
    yield from cases("InstanceNorm", (2, 3, 4, 2), (3,), (3,), eps=[..., 0.1])
    for length in (2, 4):
        yield from cases(
            "GroupNorm",
            (2, 4, 3, 2),
            (length,),
            (length,),
            num_groups=2,
            eps=[..., 0.1],
            output_mean_var=FLAG,
        )
    yield from cases("L2Normalization", (2, 3, 4, 2), mode=[..., "channel", "spatial"], eps=[..., 0.5])
    yield from cases("LRN", (2, 6, 3, 2), nsize=[3, 5], alpha=[..., 0.5], beta=[..., 0.4], knorm=[..., 1])


def _activations():
    kinds = ["relu", "sigmoid", "tanh", "softrelu", "softsign", "log_sigmoid", "mish"]
    yield from cases("Activation", (3, 4), act_type=kinds)
    yield from cases("LeakyReLU", (3, 4), act_type=[..., "elu", "selu", "gelu"], slope=[..., 0.6])
    # In training, an imperative rrelu crashes.
    yield from cases(
        "LeakyReLU",
        (3, 4),
        act_type="rrelu",
        lower_bound=[..., 0],
        upper_bound=[..., 1],
        modes=[False],
    )
    for gamma in ((1,), (3,), (1, 3, 1)):
        yield from cases("LeakyReLU", (2, 3, 3), gamma, act_type="prelu")
    softened = {"axis": [..., 0, 1], "temperature": [..., None, 2.5]}
    yield from cases("softmax log_softmax softmin", (3, 3, 3), **softened)
    yield from cases("softmax", (3, 3, 3), ids(0, 4, 3, 3, dtype="int32"), use_length=True, **softened)
    for mask in (ids(0, 2, 3, 3, 3, dtype="bool"), ids(0, 2, 3, 1, 3, dtype="bool")):
        yield from cases("masked_softmax masked_log_softmax", (3, 3, 3), mask, normalize=FLAG, **softened)
    yield from cases("SoftmaxActivation", (2, 3, 4), mode=[..., "channel"])
    yield from cases(
        "Dropout", (40, 50), p=[..., 0, 0.2], mode=[..., "always"], axes=[..., (0,)], modes=BOTH_MODES
    )
    for flatten, width in ((..., 12), (False, 4)):
        yield from cases("FullyConnected", (2, 3, 4), (5, width), (5,), num_hidden=5, flatten=flatten)
        yield from cases("FullyConnected", (2, 3, 4), (5, width), num_hidden=5, flatten=flatten, no_bias=True)
    attention = "_contrib_interleaved_matmul_"
    yield from cases(attention + "selfatt_qk", (3, 2, 24), heads=2)
    yield from cases(attention + "selfatt_valatt", (3, 2, 24), (4, 3, 3), heads=2)
    yield from cases(attention + "encdec_qk", (3, 2, 8), (5, 2, 16), heads=2)
    yield from cases(attention + "encdec_valatt", (5, 2, 16), (4, 3, 5), heads=2)


def _recurrent():
    for mode, gates, projected in (
        ("lstm", 4, 0),
        ("lstm", 4, 2),
        ("gru", 3, 0),
        ("rnn_relu", 1, 0),
        ("rnn_tanh", 1, 0),
    ):
        for chosen in combinations(
            num_layers=[1, 2], bidirectional=[True, False], state_outputs=[True, bool(projected)]
        ):
            layers, sides, emitted = chosen["num_layers"], 1 + chosen["bidirectional"], projected or 3
            widths = 5 + (layers - 1) * sides * emitted
            weights = between(
                -0.6, 0.6, sides * 3 * (gates * (widths + layers * (emitted + 2)) + layers * projected)
            )
            states = [(layers * sides, 2, emitted), (layers * sides, 2, 3)][: 1 + (mode == "lstm")]
            chosen.update(mode=mode, state_size=3, projection_size=projected or ..., modes=BOTH_MODES)
            yield from cases("RNN", (4, 2, 5), weights, *states, **chosen)


def _losses():
    scaled = {"grad_scale": [..., 2], "normalization": [..., "batch", "valid"]}
    ignoring = {"ignore_label": [..., 1], "use_ignore": [..., True], **scaled}
    yield from cases("SoftmaxOutput", (6, 2, 2), ids(0, 4, 6), smooth_alpha=[..., 0.2], **ignoring)
    yield from cases("SoftmaxOutput", (2, 3, 4), ids(0, 3, 2, 4), multi_output=True, **ignoring)
    yield from cases("SoftmaxOutput", (2, 3, 4), ids(0, 4, 2, 3), preserve_shape=True, **ignoring)
    yield from cases("SoftmaxOutput", (3, 4), fixed([0, -1, 2]), use_ignore=True, **scaled)
    yield from cases("SoftmaxOutput", (3, 4), fixed(between(0, 1, 3, 4)), **scaled)
    yield from cases(
        "SVMOutput",
        (5, 4),
        ids(0, 4, 5),
        margin=[..., 0.5],
        regularization_coefficient=[..., 2],
        use_linear=FLAG,
    )
    regressions = "LinearRegressionOutput MAERegressionOutput LogisticRegressionOutput"
    yield from cases(regressions, (3, 4), fixed(between(0, 1, 3, 4)), grad_scale=[..., 2])
    yield from cases(regressions, (3, 1), fixed(between(0, 1, 3)))
    yield from cases("MakeLoss", (3, 4), valid_thresh=[..., 0.5], **scaled)
    yield from cases("_contrib_gradientmultiplier", (3,), scalar=-2)
    yield from cases("softmax_cross_entropy", (3, 4), ids(0, 4, 3))
    for blank, labels in (
        (..., [[1, 1, 2], [3, 0, 0], [0, 0, 0]]),
        ("last", [[0, 0, 2], [1, -1, -1], [2, 1, -1]]),
    ):
        x, steps, counts = (6, 3, 4), fixed([6, 3, 4]), fixed([2, 1, 1 if blank == "last" else 0])
        yield from cases("CTCLoss", x, fixed(labels), blank_label=blank)
        yield from cases("CTCLoss", x, fixed(labels), steps, blank_label=blank, use_data_lengths=True)
        yield from cases("CTCLoss", x, fixed(labels), counts, blank_label=blank, use_label_lengths=True)
        yield from cases(
            "CTCLoss",
            x,
            fixed(labels),
            steps,
            counts,
            blank_label=blank,
            use_data_lengths=True,
            use_label_lengths=True,
        )


def _images():
    x = (2, 2, 4, 5)
    yield from cases("UpSampling", x, scale=[2, 3], sample_type="nearest", num_args=1)
    yield from cases(
        "UpSampling",
        (1, 2, 4, 4),
        (1, 2, 2, 2),
        scale=2,
        sample_type="nearest",
        num_args=2,
        multi_input_mode=[..., "sum"],
    )
    for scale, side in ((2, 4), (3, 5)):
        yield from cases(
            "UpSampling", x, (2, 1, side, side), scale=scale, sample_type="bilinear", num_args=2, num_filter=2
        )
    resize = "_contrib_BilinearResize2D"
    yield from cases(resize, x, height=[..., 3, 4, 9], width=[1, 5, 8], align_corners=[..., False])
    yield from cases(
        resize, (1, 1, 10, 10), scale_height=[0.7, 2], scale_width=[..., 1.5], align_corners=FLAG
    )
    yield from cases(resize, x, mode=["to_even_down", "to_even_up", "to_odd_down", "to_odd_up"])
    yield from cases(resize, x, (1, 1, 7, 3), mode="like", modes=[False])
    yield from cases("BilinearSampler", x, between(-1.4, 1.4, 2, 2, 3, 3))
    yield from cases("GridGenerator", (2, 6), transform_type="affine", target_shape=(3, 4))
    yield from cases("GridGenerator", x, transform_type="warp")
    yield from cases(
        "SpatialTransformer", x, (2, 6), transform_type="affine", sampler_type="bilinear", target_shape=(3, 4)
    )
    regions = fixed([[0, 0.3, 0.6, 6.2, 5.5], [1, -3.1, 2.2, 9.7, 2.9]])
    yield from cases(
        "_contrib_ROIAlign",
        x,
        regions,
        pooled_size=(2, 3),
        spatial_scale=[1, 0.5],
        sample_ratio=[..., 2],
        aligned=FLAG,
    )
    yield from cases(
        "col2im",
        (2, 12, 6),
        output_size=(4, 4),
        kernel=(2, 3),
        stride=(2, 1),
        pad=(1, 0),
        dilate=[..., (1, 1)],
    )
    yield from cases("depth_to_space space_to_depth", (2, 8, 2, 4), block_size=2)
    for batch in ((), (2,)):
        photo = fixed(between(0, 255, *batch, 6, 9, 3))
        yield from cases("_image_to_tensor _image_flip_left_right _image_flip_top_bottom", photo)
        yield from cases("_image_crop", photo, x=1, y=2, width=4, height=3)
        yield from cases("_image_resize", photo, size=[(4,), (11, 5)], keep_ratio=FLAG)
        yield from cases("_image_normalize", (*batch, 3, 2, 2), mean=[(1,), (1, 2, 3)], std=[(2,), (3, 2, 1)])


def _corners(*shape):
    low = between(0.2, 0.6, *shape, 2).values
    return numpy.concatenate([low, low + between(0.1, 0.4, *shape, 2).values], -1)


def _boxes():
    formats = [..., "corner", "center"]
    yield from cases(
        "_contrib_MultiBoxPrior",
        fixed(normal(1, 1, 3, 4)),
        sizes=[..., (0.5, 0.2)],
        ratios=[..., (1, 2), (2, 0.5)],
        clip=[..., True],
        steps=[..., (0.2, 0.3)],
        offsets=[..., (0.1, 0.7)],
    )
    yield from cases("_contrib_box_iou", Input(_corners(2, 3)), fixed(_corners(4)), format=formats)
    yield from cases(
        "_contrib_box_encode",
        ids(-1, 2, 2, 5),
        ids(0, 3, 2, 5),
        fixed(_corners(2, 5)),
        fixed(_corners(2, 3)),
        fixed(normal(4)),
        fixed(positive(4)),
    )
    yield from cases(
        "_contrib_box_decode",
        (2, 5, 4),
        fixed(_corners(1, 5)),
        format=formats,
        clip=[..., 0.3],
        std0=[..., 0.1],
        std3=[..., 0.2],
    )
    rows = fixed(
        numpy.concatenate(
            [ids(0, 3, 2, 20, 1).values, between(-0.2, 1, 2, 20, 1).values, _corners(2, 20)], -1
        )
    )
    choosing = {
        "overlap_thresh": [..., 0.2],
        "valid_thresh": [..., 0.3],
        "topk": [..., 8],
        "id_index": [..., 0],
    }
    yield from cases("_contrib_box_nms", rows, background_id=[..., 1], force_suppress=[..., True], **choosing)
    yield from cases("_contrib_box_nms", rows, in_format=formats, out_format=formats)
    yield from cases(
        "_contrib_box_nms", fixed(rows.values[0, :, ::-1][:, [3, 2, 1, 0, 4]]), coord_start=0, score_index=4
    )
    for scores in (fixed(between(0, 1, 2, 4, 3)), ids(0, 2, 5, 4)):
        yield from cases("_contrib_bipartite_matching", scores, threshold=[1e-12, 0.5], is_ascend=FLAG)


def _arrays(states, is_mixed=False):
    """Return a weight, its gradient and states. The first state is the largest, as a mean square must be."""
    weight = fixed(normal(4, 3))
    own = [fixed(between(2, 3, 4, 3) if at == 0 else between(0.5, 1, 4, 3)) for at in range(states)]
    dtype = "float16" if is_mixed else "float32"
    return [fixed(weight, dtype), fixed(normal(4, 3), dtype), *own, *[weight] * is_mixed]


def _optimizers():
    scaling = {"rescale_grad": [..., 0.5], "clip_gradient": [..., 0.3]}
    step, inertia = {"lr": 0.5, "wd": [..., 0.2], **scaling}, {"momentum": [..., 0.8]}
    betas = {"beta1": [..., 0.5], "beta2": [..., 0.7], "epsilon": [..., 0.3]}
    decay = {"gamma1": [..., 0.5], "rho": [..., 0.5], "epsilon": [..., 0.3], "clip_weights": [..., 0.6]}
    bounds = {"lower_bound": [..., 5], "upper_bound": [..., 1.5]}
    for prefix, is_mixed in (("", False), ("mp_", True)):
        yield from cases(f"{prefix}sgd_update", *_arrays(0, is_mixed), **step)
        yield from cases(
            f"{prefix}sgd_mom_update {prefix}nag_mom_update", *_arrays(1, is_mixed), **step, **inertia
        )
        decoupled = {"clip_gradient": [..., 0.3], **betas}
        yield from cases(
            f"_{prefix}adamw_update _{prefix}adabelief_update",
            *_arrays(2, is_mixed),
            fixed([0.5]),
            lr=0.5,
            eta=0.7,
            wd=[..., 0.2],
            **decoupled,
        )
        yield from cases(
            f"{prefix}lamb_update_phase1",
            *_arrays(2, is_mixed),
            t=3,
            wd=0.2,
            bias_correction=FLAG,
            **scaling,
            **betas,
        )
        weight, grad, *master = _arrays(0, is_mixed)
        yield from cases(
            f"{prefix}lamb_update_phase2",
            weight,
            fixed(grad),
            fixed([2]),
            fixed([3]),
            *master,
            lr=0.5,
            **bounds,
        )
        pair = {states: [*_arrays(states, is_mixed), *_arrays(states, is_mixed)] for states in range(3)}
        rates, decays = (0.5, 0.3), (0.1, 0.2)
        for name, states, more in (("sgd", 0, {}), ("sgd_mom", 1, inertia)):
            yield from cases(
                f"multi_{prefix}{name}_update",
                *pair[states],
                num_weights=2,
                lrs=rates,
                wds=decays,
                **scaling,
                **more,
            )
            yield from cases(
                f"preloaded_multi_{prefix}{name}_update",
                *pair[states],
                fixed(rates),
                fixed(decays),
                num_weights=2,
                **scaling,
                **more,
            )
        yield from cases(
            f"_multi_{prefix}adamw_update _multi_{prefix}adabelief_update",
            *pair[2],
            fixed([0.5]),
            num_weights=2,
            lrs=rates,
            wds=decays,
            etas=(0.7, 0.9),
            **decoupled,
        )
        layerwise = {
            "num_tensors": 2,
            "learning_rates": rates,
            "wds": decays,
            "step_count": (2, 3),
            **scaling,
            **betas,
            **bounds,
        }
        yield from cases(f"_multi_{prefix}lamb_update", *pair[2], bias_correction=FLAG, **layerwise)
        yield from cases(f"_multi_{prefix}lans_update", *pair[2], **layerwise)
    yield from cases("signsgd_update", *_arrays(0), **step)
    yield from cases("signum_update", *_arrays(1), wd_lh=[..., 0.1], momentum=[..., 0.1], **step)
    yield from cases("adam_update", *_arrays(2), **step, **betas)
    for other in ("rho", "gamma1"):
        own = {name: choices for name, choices in decay.items() if name != other}
        yield from cases("rmsprop_update", *_arrays(1), **step, **own)
        yield from cases(
            "rmspropalex_update",
            *_arrays(3),
            **step,
            **own,
            **{"gamma2" if other == "rho" else "momentum": [..., 0.4]},
        )
    yield from cases(
        "ftml_update",
        *_arrays(3),
        lr=0.5,
        t=3,
        wd=[..., 0.2],
        rescale_grad=[..., 0.5],
        clip_grad=[..., 0.3],
        **betas,
    )
    yield from cases("ftrl_update", *_arrays(2), lamda1=[..., 2.5], beta=[..., 2], **step)
    yield from cases(
        "multi_lars",
        fixed([1, 2]),
        fixed([0, 3]),
        fixed([2, 5]),
        fixed([0.1, 0.2]),
        eta=0.3,
        eps=0.1,
        rescale_grad=[..., 2],
    )
    for storage in ("default", "row_sparse"):
        weight, grad, *states = (each._replace(storage=storage) for each in _arrays(2))
        grad = Input(grad.values * fixed([[1], [0], [1], [0]]).values, False, "row_sparse")
        yield from cases("sgd_update", weight, grad, lazy_update=FLAG, **step)
        yield from cases("sgd_mom_update", weight, grad, states[0], lazy_update=FLAG, momentum=0.8, **step)
        yield from cases("adam_update", weight, grad, *states, lazy_update=FLAG, **step)
        yield from cases("ftrl_update", weight, grad, *states, **step)
        yield from cases(
            "_sparse_adagrad_update", weight, grad, states[0], lr=0.5, epsilon=[..., 0.3], **scaling
        )
        history = fixed(positive(4, 1))._replace(storage=storage)
        yield from cases(
            "_contrib_group_adagrad_update", weight, grad, history, lr=0.5, epsilon=[..., 0.3], **scaling
        )
    yield from cases("reset_arrays", fixed([1, 2]), fixed([3]), num_arrays=2)


def every():
    for family in (
        _convolutions,
        _pooling,
        _normalisations,
        _activations,
        _recurrent,
        _losses,
        _images,
        _boxes,
        _optimizers,
    ):
        yield from family()
