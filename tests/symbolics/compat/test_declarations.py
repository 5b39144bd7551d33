"""On a new torch, each failure here names one private part that it has broken."""

import importlib
import inspect

import pytest
import torch
from packaging.requirements import Requirement
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from onnx_symbolics._compat import (  # noqa: F401
    attributes,
    core,
    jit,
    names,
    patches,
    stock_dynamo,
    typed,
)
from onnx_symbolics._compat.declarations import DECLARED, Attribute, Name, Patch


def doubled(x):
    return x * 2


def symbolics():
    return patches.FIND_SYMBOLICS.current("aten::relu")


def exported_module():
    return torch.export.export(torch.nn.ReLU(), (torch.ones(1),)).module()


# An instance of each class that has a declared attribute.
INSTANCES = {
    "CustomOpDef": lambda: torch.library.custom_op(
        "declarations::doubled", doubled, mutates_args=(), schema="(Tensor x) -> Tensor"
    ),
    "GraphModule": exported_module,
    "Module": torch.nn.ReLU,
    "ONNXRegistry": lambda: stock_dynamo.ONNXRegistry(),
    "OpOverload": lambda: torch.ops.aten.add.Tensor,
    "OpOverloadPacket": lambda: torch.ops.aten.add,
    "OptimizedModule": lambda: torch.compile(torch.nn.ReLU(), backend="eager"),
    "OverrideDict": lambda: attributes.symbolics_of(symbolics()),
    "RNNBase": lambda: torch.nn.RNN(1, 1),
    "RewriteRule": lambda: patches.OPTIMIZER_RULES.current[0],
    "ScriptFunction": lambda: jit.script(doubled),
    "ScriptModule": lambda: jit.script(torch.nn.ReLU()),
    "ScriptObject": lambda: torch.ops.quantized.linear_prepack_fp16(torch.ones(1, 1)),
    "ShapeEnv": ShapeEnv,
    "SymNode": lambda: ShapeEnv().create_unbacked_symint().node,
    "Tensor": lambda: torch.ones(1),
    "_SymbolicFunctionGroup": symbolics,
}


def parameters_of(function):
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    parameters = inspect.signature(function).parameters.values()
    return [stars.get(p.kind, "") + p.name for p in parameters]


def check(declared):
    """Raises if the installed library is not as the declaration has it."""
    if isinstance(declared, Attribute):
        declared(INSTANCES[declared.path.partition(":")[2].partition(".")[0]]())
        return
    found = declared.current
    for member in declared.members if isinstance(declared, Name) else ():
        getattr(found, member)
    if isinstance(declared, Patch) and declared.parameters not in (None, "..."):
        wanted = declared.parameters.replace(",", " ").split()
        actual = parameters_of(found)
        if wanted[-1:] == ["..."]:
            wanted.pop()
            actual = actual[: len(wanted)]
        assert actual == wanted, f"It now takes {inspect.signature(found)}."


def is_in_range(declared):
    requirement = Requirement(declared.holds_for)
    module = importlib.import_module(requirement.name)
    release = module.__version__.partition("+")[0]
    return requirement.specifier.contains(release, prereleases=True)


@pytest.mark.parametrize("declared", list(DECLARED), ids=lambda d: d.path)
def test_the_installed_release_is_as_declared(declared):
    if not is_in_range(declared):
        pytest.skip(f"It is for {declared.holds_for}.")
    try:
        check(declared)
    except (ImportError, AttributeError, AssertionError) as error:
        pytest.fail(f"{declared.path} ({declared.purpose}) is broken: {error}")


def test_a_name_that_is_gone_is_found(monkeypatch):
    declared = vars(core)["make_quantized"]
    monkeypatch.delattr(declared.owner, declared.name)
    with pytest.raises(AttributeError, match=declared.name):
        check(declared)


def test_a_member_that_is_gone_is_found(monkeypatch):
    declared = vars(stock_dynamo)["DimHintType"]
    monkeypatch.setattr(declared.owner, declared.name, object())
    with pytest.raises(AttributeError, match="DYNAMIC"):
        check(declared)


def test_an_attribute_that_instances_lack_is_found(monkeypatch):
    monkeypatch.setitem(INSTANCES, "Tensor", object)
    with pytest.raises(AttributeError, match="_version"):
        check(attributes.version_of)


@pytest.mark.parametrize(
    "changed",
    [lambda node: None, lambda registry, node: None, lambda node, registry, more: None],
)
def test_a_patched_function_with_another_signature_is_found(changed):
    with (
        patches.DISPATCH.replaced_by(changed),
        pytest.raises(AssertionError, match="It now takes"),
    ):
        check(patches.DISPATCH)


def test_a_patch_of_an_inherited_method_leaves_no_trace_after_an_error():
    before = dict(vars(core.FakeTensor))
    with pytest.raises(KeyError), patches.FAKE_NUMPY.replaced_by(doubled):
        assert core.FakeTensor.numpy is doubled
        raise KeyError
    assert dict(vars(core.FakeTensor)) == before
