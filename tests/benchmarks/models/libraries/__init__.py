"""Small models with random weights from libraries other than transformers, in sets.

Each was first run before any fault of its own was mended.
"""

import torch

from tests.benchmarks.models.libraries import (
    eighth,
    fifth,
    first,
    fourth,
    ninth,
    second,
    seventh,
    sixth,
    tenth,
    third,
)

SETS = {
    "first": first.MODELS,
    "second": second.MODELS,
    "third": third.MODELS,
    "fourth": fourth.MODELS,
    "fifth": fifth.MODELS,
    "sixth": sixth.MODELS,
    "seventh": seventh.MODELS,
    "eighth": eighth.MODELS,
    "ninth": ninth.MODELS,
    "tenth": tenth.MODELS,
}


def build(name):
    torch.manual_seed(0)
    return next(models[name] for models in SETS.values() if name in models)()
