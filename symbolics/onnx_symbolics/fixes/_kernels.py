"""Types that have no kernel, and empty tensors. See passes/_missing_kernels.py."""

import torch

from onnx_symbolics.fixes._fix import Case, Fix, wave

T = torch.tensor
KERNELS = Fix(
    "kernels",
    "A graph does not load or run for a type that has no kernel, or an empty tensor.",
    [
        Case(
            "bools",
            lambda a: a.masked_fill(a.flip(0), True),
            (T([False, False, True]),),
        ),
        Case(
            "bfloat16", lambda x: (x + torch.ones_like(x)).relu(), (wave(3).bfloat16(),)
        ),
        Case(
            "half_scatter",
            lambda x, i: x.scatter_add(0, i, x),
            (wave(2).half(), T([0, 0])),
        ),
        Case("empty", lambda x: (x.reshape(3, 0), x.mean(0)), (torch.zeros(0, 3),)),
    ],
)
KERNELS.distrusts(
    "zeros ones zeros_like ones_like new_zeros new_ones",
    lambda dtype, self=None, **_: (dtype or (self and self.dtype)) == torch.bfloat16,
)
# To Reshape, a 0 means the size that the input has.
KERNELS.distrusts(
    "reshape view",
    lambda shape=None, size=None, **_: isinstance(sizes := shape or size, list)
    and 0 in sizes,
)
