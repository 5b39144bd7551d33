"""No private name and no patch of torch gets into the package without a declaration."""

import ast
import re
from pathlib import Path

import pytest

import onnx_symbolics
from onnx_symbolics._compat import attributes, names, patches, typed  # noqa: F401
from onnx_symbolics._compat.declarations import DECLARED

PACKAGE = Path(onnx_symbolics.__file__).parent
TREES = {
    str(path.relative_to(PACKAGE)): ast.parse(path.read_text("utf-8"))
    for path in sorted(PACKAGE.rglob("*.py"))
}
LIBRARIES = ("torch", "onnx", "onnx_ir", "onnxruntime", "onnxscript", "builtins")
NAMESPACES = "onnx_symbolics._compat.names"
# Documented parts of the standard library.
STANDARD = {"_getframe", "_replace"}


def is_private(name):
    return isinstance(name, str) and bool(re.fullmatch(r"_[A-Za-z]\w*", name))


def own_members(tree):
    """The private methods and attributes that our classes define."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            if ast.unparse(node.value) == "self":
                yield node.attr
        elif isinstance(node, ast.ClassDef):
            for member in node.body:
                if isinstance(member, ast.FunctionDef):
                    yield member.name
                elif isinstance(member, ast.AnnAssign):
                    yield member.target.id


OWN = {name for tree in TREES.values() for name in own_members(tree)} | STANDARD


def imports(tree):
    """The name that each import binds, and the full path of what it imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((a.asname or a.name.split(".")[0], a.name) for a in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (
                (a.asname or a.name, f"{node.module}.{a.name}") for a in node.names
            )


def root_of(node):
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return getattr(node, "id", None)


def trespasses(tree):
    foreign = {"aten"}
    for name, path in imports(tree):
        steps = path.split(".")
        is_library = steps[0] in LIBRARIES
        if is_library or path.startswith(NAMESPACES):
            foreign.add(name)
        if is_library and (any(map(is_private, steps)) or "experimental" in steps):
            yield f"imports {path}"
        if path.startswith(("unittest.mock", "onnx_symbolics._compat.declarations")):
            yield f"patches by means of {path}"
    for node in ast.walk(tree):
        if isinstance(node, (ast.Attribute, ast.Subscript)):
            is_foreign, name = root_of(node) in foreign, getattr(node, "attr", None)
            if is_private(name) and (is_foreign or name not in OWN):
                yield f"reads {ast.unparse(node)}"
            if is_foreign and not isinstance(node.ctx, ast.Load):
                yield f"patches {ast.unparse(node)}"
        elif isinstance(node, ast.Call) and len(node.args) > 1:
            function, (owner, key, *_) = ast.unparse(node.func), node.args
            name = getattr(key, "value", None)
            if function.endswith("attr") and is_private(name) and name not in OWN:
                yield f"reads {ast.unparse(node)}"
            if function in ("setattr", "delattr") and root_of(owner) in foreign:
                yield f"patches {ast.unparse(node)}"


def test_private_names_and_patches_are_in_compat_alone():
    assert [
        f"{path} {what}"
        for path, tree in TREES.items()
        if not path.startswith("_compat")
        for what in trespasses(tree)
    ] == []


@pytest.mark.parametrize(
    "source",
    [
        "import torch._dynamo",
        "from torch import _C",
        "from torch.onnx._internal.exporter import verification",
        "from torch.fx.experimental import symbolic_shapes",
        "from onnxscript.rewriter.rules.common import _no_op",
        "import torch; torch._check(True)",
        "aten._to_copy.default",
        "op._schema",
        "getattr(module, '_orig_mod', None)",
        "import torch; torch.Tensor.tolist = ours",
        "from torch import SymInt; setattr(SymInt, '__int__', ours)",
        "from unittest import mock",
        f"from {NAMESPACES} import core; core.decomposition_table[op] = ours",
    ],
)
def test_the_scan_finds_each_way_to_reach_a_private_part(source):
    assert list(trespasses(ast.parse(source)))


def test_each_function_of_pytree_that_is_used_is_declared():
    used = {
        node.attr
        for tree in TREES.values()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "pytree"
    }
    (declared,) = (d for d in DECLARED if d.path == "torch.utils:_pytree")
    assert used == set(declared.members)
