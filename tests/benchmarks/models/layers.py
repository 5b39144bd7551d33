"""Common layers and heads, each with its inputs and the axes that users make dynamic."""

import math

import torch
import torch.nn.functional as F
from torch import nn

from tests.benchmarks.models.subject import Subject

IMAGE = [(2, 32, 56, 56), (3, 32, 40, 72)], {0: "batch", 2: "height", 3: "width"}
FIXED_IMAGE = [(2, 32, 56, 56), (3, 32, 56, 56)], {0: "batch"}
TOKENS = [(2, 48, 128), (3, 70, 128)], {0: "batch", 1: "length"}
VECTORS = [(64, 128), (90, 128)], {0: "batch"}
SOUND = [(2, 8000), (3, 12000)], {0: "batch", 1: "length"}


class Net(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def conv():
    return nn.Conv2d(32, 32, 3, padding=1)


def linear(width=128):
    return nn.Linear(128, width)


def after_conv(function):
    return Net(lambda x, layer: function(layer(x)), conv())


def after_linear(function):
    return Net(lambda x, layer: function(layer(x)), linear())


def resized(**options):
    return after_conv(lambda x: F.interpolate(x, **options))


def attention(x, layer, **options):
    batch, length, width = x.shape
    heads = layer(x).view(batch, length, 3, 4, width // 4).permute(2, 0, 3, 1, 4)
    mixed = F.scaled_dot_product_attention(*heads.unbind(), **options)
    return mixed.transpose(1, 2).reshape(batch, length, width)


def rotary(x):
    angles = torch.arange(x.shape[1]).float()[:, None] * torch.linspace(1, 0.01, 128)
    half = x.shape[-1] // 2
    turned = torch.cat([-x[..., half:], x[..., :half]], -1)
    return x * angles.cos() + turned * angles.sin()


def shuffled(x):
    batch, channels, height, width = x.shape
    groups = x.view(batch, 2, channels // 2, height, width)
    return groups.transpose(1, 2).reshape(batch, channels, height, width)


def causal(x):
    scores = x @ x.transpose(1, 2) / math.sqrt(128)
    is_later = torch.ones(x.shape[1], x.shape[1]).triu(1).bool()
    return scores.masked_fill(is_later, -math.inf).softmax(-1) @ x


def power_spectrum(x):
    window = torch.hann_window(400)
    pairs = torch.view_as_real(
        torch.stft(x, 400, 160, window=window, return_complex=True)
    )
    return pairs.pow(2).sum(-1)


LAYERS = {
    "conv, batch norm, relu": (
        IMAGE,
        lambda: nn.Sequential(conv(), nn.BatchNorm2d(32), nn.ReLU()),
    ),
    "depthwise conv, relu6": (
        IMAGE,
        lambda: nn.Sequential(nn.Conv2d(32, 32, 3, groups=32), nn.ReLU6()),
    ),
    "transposed conv": (IMAGE, lambda: nn.ConvTranspose2d(32, 8, 2, 2)),
    "conv, silu": (IMAGE, lambda: after_conv(F.silu)),
    "conv, hardswish": (IMAGE, lambda: after_conv(F.hardswish)),
    "group norm": (IMAGE, lambda: nn.Sequential(conv(), nn.GroupNorm(8, 32))),
    "instance norm": (IMAGE, lambda: nn.Sequential(conv(), nn.InstanceNorm2d(32))),
    "squeeze and excite": (
        IMAGE,
        lambda: Net(
            lambda x, first, gate: (y := first(x))
            * gate(y.mean((2, 3), keepdim=True)).sigmoid(),
            conv(),
            nn.Conv2d(32, 32, 1),
        ),
    ),
    "relu, max pool": (
        IMAGE,
        lambda: after_conv(lambda x: F.max_pool2d(x.relu(), 3, 2, 1)),
    ),
    "max pool": (IMAGE, lambda: after_conv(lambda x: F.max_pool2d(x, 2))),
    "average pool": (IMAGE, lambda: after_conv(lambda x: F.avg_pool2d(x, 2))),
    "global average pool": (IMAGE, lambda: after_conv(nn.AdaptiveAvgPool2d(1))),
    "global max pool": (IMAGE, lambda: after_conv(nn.AdaptiveMaxPool2d(1))),
    "adaptive pool to 7": (FIXED_IMAGE, lambda: after_conv(nn.AdaptiveAvgPool2d(7))),
    "nearest by 2": (IMAGE, lambda: resized(scale_factor=2)),
    "bilinear by 2": (IMAGE, lambda: resized(scale_factor=2, mode="bilinear")),
    "bilinear by 0.7": (IMAGE, lambda: resized(scale_factor=0.7, mode="bilinear")),
    "bicubic to a size": (IMAGE, lambda: resized(size=(64, 64), mode="bicubic")),
    "pixel shuffle": (IMAGE, lambda: after_conv(nn.PixelShuffle(2))),
    "channel shuffle": (IMAGE, lambda: after_conv(shuffled)),
    "patch embedding": (
        IMAGE,
        lambda: Net(
            lambda x, layer: layer(x).flatten(2).transpose(1, 2),
            nn.Conv2d(32, 64, 8, 8),
        ),
    ),
    "flatten after a stride": (
        IMAGE,
        lambda: Net(
            lambda x, layer: (y := layer(x)).view(y.size(0), 32, y.size(2) * y.size(3)),
            nn.Conv2d(32, 32, 3, 2, 1),
        ),
    ),
    "segmentation head": (IMAGE, lambda: after_conv(lambda x: x.argmax(1))),
    "MLP with gelu": (TOKENS, lambda: nn.Sequential(linear(), nn.GELU(), linear())),
    "SwiGLU": (
        TOKENS,
        lambda: Net(lambda x, a, b: F.silu(a(x)) * b(x), linear(), linear()),
    ),
    "layer norm": (TOKENS, lambda: nn.Sequential(linear(), nn.LayerNorm(128))),
    "RMS norm": (
        TOKENS,
        lambda: after_linear(lambda x: x * (x.pow(2).mean(-1, True) + 1e-6).rsqrt()),
    ),
    "attention": (TOKENS, lambda: Net(attention, linear(384))),
    "causal attention": (
        TOKENS,
        lambda: Net(lambda *a: attention(*a, is_causal=True), linear(384)),
    ),
    "attention by hand": (TOKENS, lambda: after_linear(causal)),
    "rotary positions": (TOKENS, lambda: after_linear(rotary)),
    "encoder layer": (
        (TOKENS[0][:1] + [(3, 48, 128)], {0: "batch"}),
        lambda: nn.TransformerEncoderLayer(128, 4, 256, batch_first=True),
    ),
    "LSTM": (
        TOKENS,
        lambda: Net(lambda x, layer: layer(x)[0], nn.LSTM(128, 64, batch_first=True)),
    ),
    "mean over tokens": (TOKENS, lambda: after_linear(lambda x: x.mean(1))),
    "last token": (TOKENS, lambda: after_linear(lambda x: x[:, -1])),
    "softmax head": (VECTORS, lambda: after_linear(lambda x: x.softmax(-1))),
    "log-softmax head": (VECTORS, lambda: after_linear(lambda x: x.log_softmax(-1))),
    "sigmoid head": (VECTORS, lambda: after_linear(torch.sigmoid)),
    "top-5 head": (VECTORS, lambda: after_linear(lambda x: x.topk(5).values)),
    "normalized embedding": (VECTORS, lambda: after_linear(F.normalize)),
    "clamped regression": (VECTORS, lambda: after_linear(lambda x: x.clamp(-1, 1))),
    "power spectrum": (SOUND, lambda: Net(power_spectrum)),
}


def build(name):
    (shapes, axes), make = LAYERS[name]
    torch.manual_seed(0)
    example, *others = ((torch.randn(shape),) for shape in shapes)
    return Subject(make().eval(), example, {"x": axes}, others)
