"""What a run on a GPU needs, as far as it can be held without one."""

import tomllib
from pathlib import Path
from types import SimpleNamespace

import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import onnx_symbolics
from onnx_symbolics._core import CPU, CUDA, Call, cuda_clash, gpu_of, providers_for
from onnx_symbolics.fixes import FIXES
from onnx_symbolics.verification._index_checks import IndexChecks
from tests.support.symbolics.helpers import Model, dynamic, export, wave

T = torch.tensor


class Elsewhere(torch.Tensor):
    """Stands for a tensor on a GPU: it meets no tensor of the CPU's but a single number."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        if func == torch.Tensor.device.__get__:
            return DEVICE
        if func is torch.Tensor.__format__:
            return ""
        given = filter(torch.is_tensor, tree_leaves((args, kwargs)))
        # A sparse tensor cannot be of this class. It lies where its values did.
        tensors = (x for x in given if isinstance(x, cls) or not x.is_sparse)
        is_index = func in (torch.Tensor.__getitem__, torch.Tensor.__setitem__)
        assert is_index or all(isinstance(x, cls) or not x.dim() for x in tensors), func
        return super().__torch_function__(func, types, args, kwargs)


DEVICE = torch.device("cpu", 1)


class Placing(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        is_placed = any(x is DEVICE for x in tree_leaves((args, kwargs)))
        return result.as_subclass(Elsewhere) if is_placed else result


def run_elsewhere(model, args):
    model = model().eval() if isinstance(model, type) else model
    if isinstance(model, torch.nn.Module):
        weights = {**dict(model.named_parameters()), **dict(model.named_buffers())}
        args = tree_map_only(
            torch.Tensor, lambda x: x.as_subclass(Elsewhere), (weights, args)
        )
        with Placing():
            return torch.func.functional_call(model, *args)
    args = tree_map_only(torch.Tensor, lambda x: x.clone().as_subclass(Elsewhere), args)
    with Placing():
        return model(*args)


def test_no_built_in_case_mixes_devices():
    mixed = []
    for name, case in ((f.name, c) for f in FIXES for c in f.cases):
        try:
            if not case.refusal:
                run_elsewhere(case.model, case.args)
        except AssertionError:
            mixed.append(f"{name}.{case.name}")
    assert mixed == []
    with pytest.raises(AssertionError):
        run_elsewhere(lambda x: x + torch.ones(3), (wave(3),))


@pytest.mark.parametrize(
    "call",
    [
        lambda i: F.embedding(i, wave(3, 2)),
        lambda i: torch.ops.aten.embedding.default(wave(3, 2), i),
        lambda i: F.embedding_bag(i, wave(3, 2), T([0])),
        lambda i: wave(3)[i],
        lambda i: wave(9, 9, 3)[None, ..., i.tolist()],
        lambda i: wave(2, 9, 3)[wave(2, 9) > 0, i[:1]],
        lambda i: wave(3).__setitem__(i, 0),
        lambda i: wave(3).index_put_((i,), T(0.0)),
        lambda i: wave(9, 3).index_select(dim=1, index=i),
        lambda i: torch.gather(wave(3), 0, i),
        lambda i: wave(3).scatter_add_(0, i, wave(2)),
        lambda i: wave(3).take(i),
        lambda i: wave(3).take_along_dim(i, 0),
        lambda i: F.one_hot(i, 3),
        lambda i: F.cross_entropy(wave(2, 3), i),
        lambda i: F.binary_cross_entropy(i / 2, wave(2).abs() / 2),
    ],
)
def test_an_index_out_of_range_is_stopped_before_its_kernel(call):
    with IndexChecks():
        call(T([2, 0]))
        with pytest.raises(IndexError, match="out of range.$"):
            call(T([3, 0]))


def test_verification_gives_no_kernel_such_an_index(path):
    table, furthest = wave(6, 2), []

    class Kernels(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            furthest.extend([int(args[1].max())] if "embedding" in func.name() else [])
            return func(*args, **(kwargs or {}))

    def model(x):
        return x + F.embedding(torch.arange(x.shape[0]), table)

    export(model, (wave(4, 2),), path, dynamo=False, verify=False, **dynamic(0))
    with Kernels():
        onnx_symbolics.verify(Model(model), (wave(4, 2),), path)
    assert max(furthest) == 4


def test_a_model_is_verified_on_its_own_gpu(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA[0], CPU])
    with torch._subclasses.FakeTensorMode():
        on_second = torch.empty(2, device="cuda:1")
    weights = SimpleNamespace(parameters=lambda: [on_second])
    for model, x in ((None, on_second), (weights, wave(2))):
        (cuda, options), _ = providers_for(gpu_of(model, Call((x,), {})))
        assert (cuda, options) == (CUDA[0], {"use_tf32": "0", "device_id": "1"})
    assert providers_for(gpu_of(None, Call((wave(2),), {}))) == [CPU]


@pytest.mark.parametrize(
    "theirs, clashes", [("13.1", False), ("12.8", True), ("", False)]
)
def test_two_major_releases_of_cuda_are_named(monkeypatch, theirs, clashes):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(onnxruntime, "cuda_version", theirs)
    assert (
        f"for CUDA 13.0, and ONNX Runtime for CUDA {theirs}" in cuda_clash()
    ) == clashes


def test_the_cuda_extra_has_pip_resolve_one_cuda_for_both():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    extra = project["project"]["optional-dependencies"]["onnx-cuda"]
    assert any(line.startswith("onnxruntime-gpu[cuda,cudnn]") for line in extra)
