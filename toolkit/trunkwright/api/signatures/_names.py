"""Follows a name through imports and aliases to what it stands for."""

import ast
import builtins
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from trunkwright.api.analysis import (
    MAX_DEPTH,
    Binding,
    Definition,
    Index,
    Kind,
    Module,
    Origin,
    last_name,
    stem_of,
    value_at_import,
    with_interface,
)

Function = ast.FunctionDef | ast.AsyncFunctionDef
_MAKE_ANOTHER_KIND = ("property", "staticmethod", "classmethod")


@dataclass(frozen=True)
class Outside:
    """Something that the project does not define. Only its own name is known."""

    name: str
    is_builtin: bool = False


@dataclass(frozen=True, eq=False)
class Defined:
    """A name that a module of the project defines, with the statements that define it."""

    namespace: "Namespace"
    name: str
    # In order: overloads come before their function.
    statements: tuple[ast.stmt, ...]

    @property
    def last(self) -> ast.stmt:
        return self.statements[-1]

    @property
    def whole(self) -> "Defined":
        """The same, with the parameters and members that an outline leaves out."""
        source = self.namespace.source
        nodes = (
            with_interface(n, source) if isinstance(n, Function) else n
            for n in self.statements
        )
        return replace(self, statements=tuple(nodes))

    @property
    def value(self) -> ast.expr | None:
        """What is assigned, if it is an assignment to this name alone."""
        match self.last:
            case ast.Assign(targets, value) if self.name in map(last_name, targets):
                return value
            case ast.AnnAssign(_, _, value):
                return value
        return None


def blocks(
    body: Sequence[ast.stmt], for_type_checkers: bool | None = None
) -> Iterator[Sequence[ast.stmt]]:
    """Yield the body, and those of its branches, but none of a function or a class.

    Unless `for_type_checkers` is None, only those that a type checker, or Python,
    takes.
    """
    waiting = [body]
    while waiting:
        yield (block := waiting.pop())
        for node in block:
            taken = None
            if isinstance(node, ast.If) and for_type_checkers is not None:
                taken = value_at_import(node.test, for_type_checkers)
            if isinstance(node, ast.If) and taken is not None:
                waiting.append(node.body if taken else node.orelse)
            elif isinstance(node, ast.If | ast.Try | ast.With):
                parts = [node, *getattr(node, "handlers", ())]
                waiting += [getattr(node, "orelse", []), *(p.body for p in parts[::-1])]


def names_bound_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.AnnAssign(ast.Name(name)) | ast.AugAssign(ast.Name(name)):
            return [name]
        case ast.Assign(targets):
            parts = (part for t in targets for part in getattr(t, "elts", [t]))
            return [part.id for part in parts if isinstance(part, ast.Name)]
        # Python 3.12's `type X = ...`
        case _ if type(node).__name__ == "TypeAlias":
            return [vars(node)["name"].id]
    return []


def without_wrapping(name: str, statements: Sequence[ast.stmt]) -> tuple[ast.stmt, ...]:
    """Drop a last `f = wrap(f)`, which is a decorator by another spelling."""
    match statements:
        case [*earlier, ast.Assign(_, ast.Call(_, arguments) as call)] if (
            earlier
            and last_name(call) not in _MAKE_ANOTHER_KIND
            and isinstance(earlier[-1], Definition)
            and name in map(last_name, arguments)
        ):
            return tuple(earlier)
    return tuple(statements)


class Namespace:
    """A module's names."""

    def __init__(self, revision: "Revision", module: Module) -> None:
        self.revision, self.module, self.source = revision, module, module.source
        self._found: dict[str, Thing | None] = {}

    @functools.cached_property
    def _blocks(self) -> list[Sequence[ast.stmt]]:
        return list(blocks(self.revision.index.outline(self.source).body))

    @functools.cached_property
    def _statements(self) -> dict[str, list[list[ast.stmt]]]:
        """For each name, what binds it in each block."""
        found: dict[str, list[list[ast.stmt]]] = {}
        for block in self._blocks:
            here: dict[str, list[ast.stmt]] = {}
            for node in block:
                for name in names_bound_by(node):
                    here.setdefault(name, []).append(node)
            for name, nodes in here.items():
                found.setdefault(name, []).append(nodes)
        return found

    def _defined(self, name: str, binding: Binding, depth: int) -> "Thing | None":
        for nodes in self._statements.get(name, ()):
            if any(node.lineno == binding.line for node in nodes):
                defined = Defined(self, name, without_wrapping(name, nodes))
                if isinstance(defined.value, ast.Name | ast.Attribute):
                    return self.evaluate(defined.value, depth + 1) or defined
                return defined
        return None

    def _lazy(self, name: str, depth: int) -> "Thing | None":
        """Find a name that the module imports on demand, by what it tells type checkers."""
        layout, folder = self.revision.index.layout, str(self.source.path.parent)
        imports = [n for b in self._blocks for n in b if isinstance(n, ast.ImportFrom)]
        for wanted in (name, "*"):
            for node in imports:
                for alias in (a for a in node.names if (a.asname or a.name) == wanted):
                    stem = layout.locate(folder, node.level, node.module)
                    origin = Origin(stem, name if wanted == "*" else alias.name)
                    thing = self.revision.follow(origin, depth + 1)
                    if wanted == name or not isinstance(thing, Outside):
                        return thing
        return None

    def _find(self, name: str, depth: int) -> "Thing | None":
        binding = self.module.bindings.get(name)
        stem = stem_of(self.source.path)
        if binding and binding.kind is not Kind.IMPORT:
            return self._defined(name, binding, depth)
        if binding and binding.origin and binding.origin != Origin(stem, name):
            return self.revision.follow(binding.origin, depth + 1)
        if name in self.module.submodules:
            return self.revision.namespace(stem / name)
        return None if binding else self._lazy(name, depth)

    def find(self, name: str, depth: int = 0) -> "Thing | None":
        if name not in self._found and depth < MAX_DEPTH:
            # A cycle of imports finds this None, and stops.
            self._found[name] = None
            self._found[name] = self._find(name, depth)
        return self._found.get(name)

    def is_dangling(self, name: str) -> bool:
        """Return whether it imports the name from a module of the project that lacks it."""
        namespace, layout = self, self.revision.index.layout
        for _ in range(MAX_DEPTH):
            binding = namespace.module.bindings.get(name)
            if not (binding and binding.is_certain and binding.origin):
                break
            stem, imported = binding.origin
            if not (stem and imported):
                break
            if not (source := self.revision.namespace(stem)):
                return stem.name not in layout.submodules(str(stem.parent))
            if not source.module.may_have(imported):
                return True
            namespace, name = source, imported
        return False

    def evaluate(self, node: ast.expr, depth: int = 0) -> "Thing | None":
        """Return what a name, or a dotted name, stands for."""
        match node:
            case ast.Name(name) if name not in self.module.bindings:
                return Outside(name, True) if hasattr(builtins, name) else None
            case ast.Name(name):
                return self.find(name, depth)
            case ast.Attribute(value, name) if depth < MAX_DEPTH:
                owner = self.evaluate(value, depth + 1)
                if isinstance(owner, Namespace):
                    return owner.find(name, depth)
                return Outside(name) if isinstance(owner, Outside) else None
        return None


Thing = Defined | Outside | Namespace


class Revision:
    """The modules of one revision, in which names can be followed."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.namespace = functools.cache(self._namespace)
        self._by_path: dict[Path, Namespace] = {}

    def namespace_of(self, module: Module) -> Namespace:
        if (path := module.source.path) not in self._by_path:
            self._by_path[path] = Namespace(self, module)
        return self._by_path[path]

    def _namespace(self, stem: Path) -> Namespace | None:
        path = self.index.layout.source_file(stem)
        module = path and self.index.module(Path(path))
        return self.namespace_of(module) if isinstance(module, Module) else None

    def follow(self, origin: Origin, depth: int) -> Thing | None:
        stem, name = origin
        namespace = self.namespace(stem) if stem else None
        if name is None:
            return namespace or Outside("")
        if namespace:
            return namespace.find(name, depth)
        # A package need not have an `__init__.py`.
        return (stem and self.namespace(stem / name)) or Outside(name)
