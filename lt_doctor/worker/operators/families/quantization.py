"""Casts to and from 8-bit integers with a range, and the layers that compute on those."""

from ..entry import Operator

OPERATORS = (
    Operator("_contrib_quantize _contrib_quantize_v2 _contrib_requantize _contrib_dequantize"),
    Operator(
        "_contrib_quantized_act _contrib_quantized_batch_norm _contrib_quantized_concat"
        " _contrib_quantized_conv _contrib_quantized_elemwise_add _contrib_quantized_elemwise_mul"
        " _contrib_quantized_embedding _contrib_quantized_flatten _contrib_quantized_fully_connected"
        " _contrib_quantized_pooling"
    ),
)
