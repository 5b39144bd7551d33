"""Reads a project's modules on demand, each of them once."""

import functools
import os
import re
from pathlib import Path

from trunkwright.api.analysis._layout import (
    Layout,
    may_hold_modules,
    python_files,
    source_file,
    stem_of,
)
from trunkwright.api.analysis._module import Binding, Module, Origin
from trunkwright.api.analysis._project import Project
from trunkwright.api.analysis._reader import read_module
from trunkwright.api.analysis._reads import Reads
from trunkwright.api.analysis._source import MAX_BYTES, Parser, Source, Unreadable

# Past this many star imports in a row, the names count as unknown.
MAX_DEPTH = 30
_REGISTRAR_NAME = re.compile(r"public|export|expose", re.IGNORECASE)


def _contents(folder: Path) -> dict[Path, bytes]:
    return {
        p: p.read_bytes() for p in python_files(folder) if p.stat().st_size <= MAX_BYTES
    }


def _subfolders(top: Path) -> list[Path]:
    found = []
    for folder, names, files in os.walk(top):
        found.append(Path(folder))
        is_environment = "pyvenv.cfg" in files
        names[:] = [] if is_environment else filter(may_hold_modules, names)
    return found


class Index:
    def __init__(self, project: Project, parse: Parser = Source.parse) -> None:
        self.layout, self.parse = Layout(project), parse
        self._modules: dict[Path, Module | Unreadable] = {}
        self._reading: list[Path] = []
        self.reads = Reads()
        self._alone = functools.cache(self._read_alone)
        self.contents = functools.cache(_contents)
        self._subfolders = functools.cache(_subfolders)

    def read(self, source: Source) -> Module:
        """This text as the module at its path, whatever the file holds."""
        self._reading.append(source.path)
        self.reads.readers.append(source.path)
        try:
            return read_module(source, self.parse(source), self.layout, self.follow)
        finally:
            self._reading.pop()
            self.reads.readers.pop()

    def _source_file(self, stem: Path, for_stub: bool = False) -> Path | None:
        self.reads.folders.add(stem)
        if path := source_file(stem, for_stub):
            self.reads.note(path)
        return path

    def module(self, path: Path) -> Module | Unreadable:
        self.reads.note(path)
        if path not in self._modules:
            try:
                self._modules[path] = self.read(Source.read(path))
            except Unreadable as error:
                self._modules[path] = error.with_traceback(None)
        return self._modules[path]

    def follow(self, origin: Origin) -> Module | None:
        """The module that an import leads to, if it can be read and is no cycle."""
        if origin.stem is None or len(self._reading) > MAX_DEPTH:
            return None
        for_stub = bool(self._reading) and self._reading[-1].suffix == ".pyi"
        path = self._source_file(origin.stem / (origin.name or ""), for_stub)
        module = self.module(path) if path and path not in self._reading else None
        return module if isinstance(module, Module) else None

    def _read_alone(self, path: Path) -> Module | None:
        try:
            source = Source.read(path)
            return read_module(
                source, self.parse(source), self.layout, lambda origin: None
            )
        except Unreadable:
            return None

    def _lookup(self, stem: Path, name: str) -> Binding | None:
        """One name of a module. Its star imports are followed only if need be."""
        if (path := self._source_file(stem)) is None or path.suffix == ".pyi":
            return None
        module = self._modules.get(path) or self._alone(path)
        if (
            isinstance(module, Module)
            and name not in module.bindings
            and module.has_unknown_names
        ):
            module = self.module(path)
        return module.bindings.get(name) if isinstance(module, Module) else None

    def may_register(self, helper: Origin) -> bool:
        """Whether a decorator or call might add to `__all__`, as `@public` does."""
        for _ in range(MAX_DEPTH):
            binding = (
                helper.stem and helper.name and self._lookup(helper.stem, helper.name)
            )
            if not binding or not (binding.origin or binding.is_definition):
                break
            if binding.origin is None:
                return binding.registers
            helper = binding.origin
        return bool(_REGISTRAR_NAME.search(helper.name or ""))

    def may_be_set_from_outside(self, module: Module, name: str) -> bool:
        """Whether other code might set the name on the module, from outside."""
        for stem in module.imported:
            path = self._source_file(stem)
            is_compiled = path and path.suffix == ".pyi" != module.source.path.suffix
            stub = self.module(path) if path and is_compiled else None
            if isinstance(stub, Module) and name in stub.bindings:
                return True
        path = module.source.path
        tail, word = re.escape(stem_of(path).name), re.escape(name)
        setting = (
            rf"{tail}\.{word}\s*=[^=]|setattr\(\s*[\w.]*{tail},\s*.{word}\b".encode()
        )
        # Code that sets such a name is nearly always in the same package.
        self.reads.note(*self.contents(path.parent))
        self.reads.folders.update(self._subfolders(path.parent))
        contents = self.contents(path.parent).values()
        return any(
            name.encode() in text and re.search(setting, text) for text in contents
        )
