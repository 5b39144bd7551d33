"""Compiled, parallel and checkpointed modules, and parametrizations."""

import pytest
import torch
from torch import distributed, nn
from torch.nn.utils import parametrizations, prune
from torch.utils.checkpoint import checkpoint, checkpoint_sequential

from tests.support.symbolics.helpers import wave
from tests.support.symbolics.running import Using, holds


def layer():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 3), nn.Tanh()).eval()


def at_other_batches(model, path, dynamo):
    holds(model, (wave(2, 3),), [(wave(5, 3),)], path, [{0: "batch"}], dynamo=dynamo)


def compiled_in_place():
    model = layer()
    model.compile(backend="eager")
    return model


def through_checkpoints(stack, x):
    x = checkpoint(stack, x, use_reentrant=True)
    x = checkpoint(lambda x, by: stack(x) * by, x, by=2, use_reentrant=False)
    return checkpoint_sequential(stack, 2, x, use_reentrant=True)


WRAPPED = {
    "compiled": lambda: torch.compile(layer(), backend="eager"),
    "compiled_in_place": compiled_in_place,
    "compiled_parts": lambda: Using(
        torch.compile(lambda part, x: part(x) + len(x), backend="eager"),
        torch.compile(layer(), backend="eager"),
    ),
    "parallel": lambda: nn.DataParallel(layer()).eval(),
    "checkpointed": lambda: Using(through_checkpoints, layer()),
}


@pytest.mark.long(keep=3)
@pytest.mark.parametrize("name", WRAPPED)
def test_a_wrapper_leaves_no_trace(name, path, dynamo):
    at_other_batches(WRAPPED[name](), path, dynamo)


def test_a_distributed_model(path, dynamo):
    distributed.init_process_group(
        "gloo", store=distributed.HashStore(), rank=0, world_size=1
    )
    try:
        model = nn.Sequential(layer(), nn.BatchNorm1d(3))
        at_other_batches(
            nn.parallel.DistributedDataParallel(model).eval(), path, dynamo
        )
    finally:
        distributed.destroy_process_group()


def test_weight_norms_spectral_norms_and_pruning(path, dynamo):
    model = nn.Sequential(
        parametrizations.weight_norm(nn.PReLU(3)),
        parametrizations.weight_norm(nn.Linear(3, 3), dim=None),
        parametrizations.weight_norm(nn.Linear(3, 3), dim=1),
        parametrizations.spectral_norm(nn.Linear(3, 3)),
        nn.utils.weight_norm(nn.Linear(3, 3)),
        nn.utils.spectral_norm(nn.Linear(3, 3)),
        prune.l1_unstructured(nn.Linear(3, 3), "weight", 2),
    )
    at_other_batches(model.eval(), path, dynamo)


@pytest.mark.long(keep=1)
def test_orthogonal_weights(path, dynamo):
    maps = {"matrix_exp": (3, 3), "cayley": (3, 4), "householder": (4, 2)}
    layers = (
        parametrizations.orthogonal(nn.Linear(*sizes), orthogonal_map=name)
        for name, sizes in maps.items()
    )
    model = nn.Sequential(*layers).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight += wave(*weight.shape).tril(-1) / 4 if weight.dim() == 2 else 0
    at_other_batches(model, path, dynamo)
