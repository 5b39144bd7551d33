"""The names that an import statement binds."""

import ast
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from trunkwright.api.analysis._expressions import Evaluator, last_name
from trunkwright.api.analysis._layout import is_package_file, is_within
from trunkwright.api.analysis._module import Binding, Kind, Module, Origin, Scope

_PARAMETERS = ("package_name", "submodules", "submod_attrs")


class Surroundings(NamedTuple):
    """What the reader of one module can learn about the others."""

    # Where an import leads, from its number of dots and its dotted name.
    locate: Callable[[int, str | None], Path | None]
    load: Callable[[Origin], Module | None]
    stub: Callable[[], ast.Module | None]
    submodules: frozenset[str]


class Importer:
    def __init__(
        self, path: Path, surroundings: Surroundings, evaluator: Evaluator
    ) -> None:
        self._path, self._evaluator = path, evaluator
        self._locate, self._load = surroundings.locate, surroundings.load
        self._folder, self._is_package = path.parent, is_package_file(path)
        self.lines: list[int] = []
        self.stems: dict[Path, None] = {}
        self.has_unknown_names = False

    def bind(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        self.lines.append(node.lineno)
        if isinstance(node, ast.ImportFrom):
            return self._bind_from(node, scope)
        for alias in node.names:
            self._bind_submodule(self._locate(0, alias.name), node.lineno, scope)
            dotted = alias.name if alias.asname else alias.name.partition(".")[0]
            origin = Origin(self._locate(0, dotted))
            is_exported = alias.asname == alias.name
            scope.names[alias.asname or dotted] = Binding(
                Kind.IMPORT, alias.lineno, True, is_exported, origin
            )

    def _bind_from(self, node: ast.ImportFrom, scope: Scope) -> None:
        stem = self._locate(node.level, node.module)
        is_own_package = self._bind_submodule(stem, node.lineno, scope)
        for alias in node.names:
            name = alias.asname or alias.name
            if name == "*":
                self._bind_star(stem, node.lineno, scope)
            elif name == "__all__":
                scope.listing = self._evaluator.listing_of(Origin(stem), node.lineno)
            else:
                is_exported = is_own_package or alias.asname == alias.name
                scope.names[name] = Binding(
                    Kind.IMPORT,
                    alias.lineno,
                    True,
                    is_exported,
                    Origin(stem, alias.name),
                )
            if stem and not node.module:
                self.stems[stem / alias.name] = None

    def _bind_submodule(self, stem: Path | None, line: int, scope: Scope) -> bool:
        """Bind `a` for `from .a import b` in a package, and return whether the import
        is of that kind.
        """
        package = self._folder
        if stem:
            self.stems[stem] = None
        if not (stem and self._is_package and is_within(stem, package)):
            return False
        for name in stem.parts[len(package.parts) :][:1]:
            if not scope.names.get(name):
                origin = Origin(package / name)
                scope.names[name] = Binding(Kind.IMPORT, line, True, False, origin)
        return True

    def _bind_star(self, stem: Path | None, line: int, scope: Scope) -> None:
        module = self._load(Origin(stem))
        if module is None:
            self.has_unknown_names = True
            return
        listing = module.listing
        # A stub tells what a compiled module should have, not what it has.
        is_only_in_stub = module.source.path.suffix == ".pyi" != self._path.suffix
        if listing is None:
            exported = set(module.exported)
            names = {n: n in exported for n in module.bindings if not n.startswith("_")}
            self.has_unknown_names |= (
                module.may_have_hidden_names
                or is_only_in_stub
                or bool(module.submodules)
            )
        else:
            names = {name: True for name in listing.entries if module.may_have(name)}
            is_whole = listing.is_everywhere and not listing.computed
            self.has_unknown_names |= is_only_in_stub or not is_whole
        for name, is_exported in names.items():
            entry = listing.entries[name] if listing else None
            is_sure = module.surely_has(name) and (entry is None or entry.is_certain)
            is_sure = is_sure and not (
                is_only_in_stub or (listing and listing.computed)
            )
            source, earlier = module.bindings.get(name), scope.names.get(name)
            origin = (source and source.origin) or Origin(stem, name)
            if is_sure or not earlier:
                scope.names[name] = Binding(
                    Kind.IMPORT, line, is_sure, is_exported, origin
                )


def _in_stub(stub: ast.Module) -> list[tuple[str | None, list[str]]]:
    imports = (node for node in ast.walk(stub) if isinstance(node, ast.ImportFrom))
    return [(n.module, [a.name for a in n.names]) for n in imports if n.level == 1]


def _in_arguments(call: ast.Call) -> list[tuple[str | None, list[str]]]:
    """Return the imports in the arguments of `lazy_loader.attach`.

    Raise ValueError unless they are written out.
    """
    given: dict[str | None, ast.expr] = dict(zip(_PARAMETERS, call.args, strict=False))
    given |= {keyword.arg: keyword.value for keyword in call.keywords}
    if None in given:
        raise ValueError
    modules, attributes = (
        ast.literal_eval(given[name]) if name in given else None
        for name in _PARAMETERS[1:]
    )
    found = [(None, modules or []), *dict(attributes or {}).items()]
    return [
        (module and str(module), sorted(map(str, names))) for module, names in found
    ]


def attached_imports(
    call: ast.Call, stub: Callable[[], ast.Module | None]
) -> list[ast.ImportFrom] | None:
    """Return the imports that the call stands for, or None if reading cannot tell."""
    if not call.args or last_name(call.args[0]) != "__name__":
        return None
    try:
        if last_name(call) == "attach":
            found = _in_arguments(call)
        elif last_name(call) == "attach_stub" and (tree := stub()):
            found = _in_stub(tree)
        else:
            return None
    except (ValueError, TypeError):
        return None
    if any("*" in names for _, names in found):
        return None
    return [
        ast.copy_location(
            ast.ImportFrom(
                module, [ast.copy_location(ast.alias(n), call) for n in names], 1
            ),
            call,
        )
        for module, names in found
    ]
