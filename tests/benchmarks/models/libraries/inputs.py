"""The kinds of input that the libraries' models take, each with its dynamic axes."""

import importlib

import torch
from torch import nn

from tests.benchmarks.models.subject import Subject


class _One(nn.Module):
    def __init__(self, inner, call):
        super().__init__()
        self.inner, self.call = inner, call or (lambda inner, *args: inner(*args))

    def forward(self, a):
        return self.call(self.inner, a)


class _Two(_One):
    def forward(self, a, b):
        return self.call(self.inner, a, b)


def subject(inner, make, axes, sizes, call=None):
    """`make` takes each of `sizes`, of which the first is the example's."""
    example, *others = (make(*size) for size in sizes)
    # A layer that starts at zero would hide all that comes before it.
    for weight in inner.parameters() if isinstance(inner, nn.Module) else ():
        if weight.is_floating_point() and not weight.any():
            nn.init.normal_(weight, std=0.05)
    model = (_One, _Two)[len(example) - 1](inner, call).eval()
    axes = dict(zip("ab", axes, strict=False))
    return Subject(model, example, axes, others, opset=None, may_fix_images=False)


BATCH, SEQUENCE = {0: "batch"}, {0: "batch", 1: "length"}
IMAGE = {0: "batch", 2: "height", 3: "width"}


def fixed(inner, *shape, call=None):
    """Only the batch is dynamic."""
    sizes = [(2,), (1,), (5,)]
    return subject(inner, lambda n: (torch.rand(n, *shape),), [BATCH], sizes, call)


def images(inner, step=1, channels=3, least=32, call=None, count=1):
    """Each side is a multiple of `step`."""

    def make(batch, *extra):
        sides = [least + step * n for n in extra]
        return tuple(torch.rand(batch, channels, *sides) for _ in range(count))

    sizes = [(2, 2, 4), (1, 3, 0), (3, 1, 5)]
    return subject(inner, make, [IMAGE] * count, sizes, call)


def segmenter(kind, step):
    build = getattr(importlib.import_module("segmentation_models_pytorch"), kind)
    return images(build("mobilenet_v2", encoder_weights=None), step, least=64)


def sequences(inner, width, call=None):
    def make(batch, length):
        return (torch.randn(batch, length, width),)

    return subject(inner, make, [SEQUENCE], [(2, 12), (1, 5), (3, 37)], call)


def tokens(inner, call=None):
    def make(batch, length):
        return (torch.randint(1, 50, (batch, length)),)

    return subject(inner, make, [SEQUENCE], [(2, 12), (1, 5), (3, 37)], call)


def signals(inner, *channels, length=2048, call=None):
    def make(batch, samples):
        return (torch.randn(batch, *channels, samples),)

    axes = {0: "batch", 1 + len(channels): "length"}
    sizes = [(2, length), (1, length * 3 // 4 + 1), (3, 2 * length + 7)]
    return subject(inner, make, [axes], sizes, call)


def fields(inner, count, call=None):
    def make(batch):
        return (torch.randint(0, 5, (batch, count)),)

    return subject(inner, make, [BATCH], [(4,), (1,), (33,)], call)


def tables(inner, call=None):
    """Three columns of categories, and four of numbers."""

    def make(batch):
        return torch.randint(0, 5, (batch, 3)), torch.randn(batch, 4)

    return subject(inner, make, [BATCH] * 2, [(4,), (1,), (33,)], call)


def first_result(net, x):
    return net(x)[0]


def called_once(net, *shape):
    """For one that sets its weights in its first call, as training would have had it do."""
    with torch.no_grad():
        net(torch.rand(16, *shape))
    return net


class _Module:
    def __init__(self, path):
        self._path = path

    def __getattr__(self, name):
        return getattr(importlib.import_module(self._path), name)


def lazily(*paths):
    """Modules that are imported once a model needs them."""
    return map(_Module, paths)
