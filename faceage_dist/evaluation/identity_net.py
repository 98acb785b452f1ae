"""dlib's face recognition ResNet (Davis King, public domain), run by BLAS: several times faster than dlib's wheels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


@dataclass(frozen=True)
class Convolution:
    """A convolution with the affine layer after it folded in. `weights` is (size * size * inputs, outputs)."""

    weights: np.ndarray
    bias: np.ndarray
    size: int
    stride: int

    def __call__(self, maps: np.ndarray) -> np.ndarray:
        if self.stride == 1:
            margin = self.size // 2
            maps = padded(maps, np.add(maps.shape, (2 * margin, 2 * margin, 0)), margin)
        patches = sliding_window_view(maps, (self.size, self.size, maps.shape[2]))[:: self.stride, :: self.stride]
        result = patches.reshape(-1, len(self.weights)) @ self.weights
        result += self.bias
        return result.reshape(*patches.shape[:2], -1)


@dataclass(frozen=True)
class IdentityNet:
    convolutions: list[Convolution]
    projection: np.ndarray

    def __call__(self, chip: np.ndarray) -> np.ndarray:
        """The (128,) embedding of a normalised float32 (150, 150, 3) face chip."""
        stem, *blocks = self.convolutions
        maps = pooled(np.maximum(stem(chip), 0), 3, np.maximum)
        for first, second in zip(blocks[::2], blocks[1::2], strict=True):
            change = second(np.maximum(first(maps), 0))
            if first.stride > 1:
                maps = pooled(maps, 2, np.add) / 4
                shape = np.maximum(maps.shape, change.shape)
                maps, change = padded(maps, shape), padded(change, shape)
            maps = np.maximum(maps + change, 0)
        return maps.mean(axis=(0, 1)) @ self.projection


def padded(maps: np.ndarray, shape: np.ndarray, offset: int = 0) -> np.ndarray:
    height, width, channels = maps.shape
    result = np.zeros(tuple(shape), np.float32)
    result[offset : offset + height, offset : offset + width, :channels] = maps
    return result


def pooled(maps: np.ndarray, size: int, combine: np.ufunc) -> np.ndarray:
    """Square windows at a stride of two."""
    last = len(maps) - size + 1
    rows = combine.reduce([maps[start : start + last : 2] for start in range(size)])
    return combine.reduce([rows[:, start : start + last : 2] for start in range(size)])


def read_identity_net(data: bytes) -> IdentityNet:
    """The net in dlib's serialisation, where layers follow in order, each a name and then its parameters."""
    layers = list(_layers(data))
    convolutions = []
    for (filters, (outputs, size, _, stride)), (affine, _) in zip(layers[:-1:2], layers[1::2], strict=True):
        scale, shift = affine.reshape(2, outputs)
        weights = filters[:-outputs].reshape(outputs, -1, size, size).transpose(2, 3, 1, 0).reshape(-1, outputs)
        bias = filters[-outputs:] * scale + shift
        convolutions.append(Convolution(np.ascontiguousarray(weights * scale), bias, size, stride))
    return IdentityNet(convolutions, layers[-1][0].reshape(-1, 128).copy())


def _layers(data: bytes) -> Iterator[tuple[np.ndarray, list[int]]]:
    """Each layer that has parameters, with the four numbers after them: a convolution's filters, size and stride."""
    names, position = re.compile(rb"con_\d|affine_|fc_2"), 0

    def integers(count: int) -> list[int]:
        nonlocal position
        values = []
        for _ in range(count):
            start, position = position + 1, position + 1 + data[position]
            values.append(int.from_bytes(data[start:position], "little"))
        return values

    while name := names.search(data, position):
        position = name.end()
        # Before the values come a dense layer's two sizes, the tensor's version, and its four dimensions.
        count = int(np.prod(integers(7 if name[0] == b"fc_2" else 5)[-4:]))
        parameters = np.frombuffer(data, "<f4", count, position)
        position += parameters.nbytes
        yield parameters, integers(4)
