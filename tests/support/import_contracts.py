"""Contracts for import-linter that know of faces: the `__init__.py` of each folder."""

import ast
import functools
from pathlib import Path

from importlinter import Contract, ContractCheck, output
from importlinter.contracts.forbidden import ForbiddenContract

ROOT = Path(__file__).parents[2]


@functools.cache
def _files():
    return {
        ".".join(file.relative_to(top).with_suffix("").parts).removesuffix(
            ".__init__"
        ): file
        for top in (ROOT / "toolkit", ROOT / "symbolics")
        for file in top.rglob("*.py")
    }


def _is_folder(module):
    return _files()[module].name == "__init__.py"


def _folder(module):
    return module if _is_folder(module) else module.rpartition(".")[0]


@functools.cache
def _imports(module):
    """List the line, the module, the name there and the name here of each of our imports."""
    found = []
    for node in ast.walk(ast.parse(_files()[module].read_bytes())):
        for alias in (
            node.names if isinstance(node, ast.Import | ast.ImportFrom) else ()
        ):
            parts = filter(None, (getattr(node, "module", None), alias.name))
            source, name = ".".join(parts), None
            if source not in _files():
                source, name = source.rpartition(".")[::2]
            if source in _files():
                found.append((node.lineno, source, name, alias.asname or alias.name))
    return found


def _home(module, name):
    """Follow a name through faces, to the module that defines it."""
    for _, source, original, own in _imports(module) if _is_folder(module) else ():
        if own == name:
            return _home(source, original)
    return module


class Faces(Contract):
    """A module is imported only from its own folder, and from the folders inside that."""

    def check(self, graph, verbose):
        faults = [
            f"{_files()[module].relative_to(ROOT)}:{line}: import this from {_folder(source)}"
            for module in _files()
            for line, source, name, _ in _imports(module)
            if not _is_folder(source)
            and not f"{_folder(module)}.".startswith(f"{_folder(source)}.")
            and (name or source.rpartition(".")[2].startswith("_"))
        ]
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check):
        for fault in check.metadata["faults"]:
            output.print_error(fault)


class ForbiddenThroughFaces(ForbiddenContract):
    """Like `forbidden`, but an import from a face reaches only the module that has the name."""

    def check(self, graph, verbose):
        for module in _files().keys() & graph.modules:
            for line, face, name, _ in _imports(module):
                if _is_folder(face) and (home := _home(face, name)) != face:
                    graph.remove_import(importer=module, imported=face)
                    graph.add_import(
                        importer=module,
                        imported=home,
                        line_number=line,
                        line_contents=name,
                    )
        return super().check(graph, verbose)
