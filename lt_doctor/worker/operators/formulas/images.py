"""Rearranging, cropping and normalising images."""

from ...spec.call import Call
from ..formula import Array, along, attribute, sequence
from ..lazy import numpy


def depth_to_space(call: Call, x: Array) -> Array:
    (batch, _, height, width), block = x.shape, attribute(call, "block_size")
    blocks = x.reshape(batch, block, block, -1, height, width).transpose(0, 3, 4, 1, 5, 2)
    return blocks.reshape(batch, -1, height * block, width * block)


def space_to_depth(call: Call, x: Array) -> Array:
    (batch, depth, height, width), block = x.shape, attribute(call, "block_size")
    blocks = x.reshape(batch, depth, height // block, block, width // block, block).transpose(
        0, 3, 5, 1, 2, 4
    )
    return blocks.reshape(batch, -1, height // block, width // block)


def normalize(call: Call, x: Array) -> Array:
    mean, std = (numpy.array(sequence(call, *each)[: x.shape[-3]]) for each in (("mean", [0]), ("std", [1])))
    return (x - along(mean, -3, x.ndim)) / along(std, -3, x.ndim)


def crop(call: Call, image: Array) -> Array:
    x, y, width, height = (attribute(call, name) for name in ("x", "y", "width", "height"))
    return image[..., y : y + height, x : x + width, :]
