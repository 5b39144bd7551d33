"""Reads a project's modules on demand, each of them once."""

import ast
import functools
import re
from collections.abc import Callable
from pathlib import Path

from trunkwright.api.analysis._files import Unreadable
from trunkwright.api.analysis._imports import Surroundings
from trunkwright.api.analysis._layout import Layout, is_package_file, stem_of
from trunkwright.api.analysis._module import Binding, Module, Origin
from trunkwright.api.analysis._outline import checked_outlines
from trunkwright.api.analysis._reader import read_module
from trunkwright.api.analysis._reads import CYCLE, Fact, Reads, digest
from trunkwright.api.analysis._source import Source

# Past this many star imports in a row, the names count as unknown.
MAX_DEPTH = 30
_REGISTRAR_NAME = re.compile(r"public|export|expose", re.IGNORECASE)


class Index:
    """A project's modules, each read when it is first needed."""

    def __init__(
        self, layout: Layout, outline: Callable[[Source], ast.Module] | None = None
    ) -> None:
        self.layout, self.reads = layout, Reads(layout)
        self.outline = outline or checked_outlines()
        self._modules: dict[
            tuple[Path, bool], tuple[Module | Unreadable, set[Fact]]
        ] = {}
        self._reading: list[Path] = []
        # After a cycle, what a module holds may depend on the order of reading.
        self.has_met_cycle = False
        self.contents = functools.cache(self._contents)

    def _contents(self, folder: str) -> dict[str, bytes]:
        files = self.layout.files
        return files.read_all(files.python_files(folder, own_only=False))

    def source(self, path: Path) -> Source:
        try:
            content = self.layout.files.read(str(path))
        except Unreadable:
            self.reads.note(("text", str(path)), None)
            raise
        self.reads.note(("text", str(path)), digest(content))
        return Source.of(path, content)

    def _stub_of(self, path: Path) -> ast.Module | None:
        stub = path.with_suffix(".pyi")
        if not self.reads.ask("exists", str(stub)):
            return None
        try:
            return self.outline(self.source(stub))
        except Unreadable:
            return None

    def read(self, source: Source, follows: bool = True) -> Module:
        """Read this text as the module at its path, whatever the file holds."""
        path, ask = source.path, self.reads.ask
        root = ask("root", folder := str(path.parent))
        if is_package_file(path):
            ask("submodules", folder)

        def locate(level: int, dotted: str | None) -> Path | None:
            if dotted and not level:
                ask("package", root, dotted.partition(".")[0])
            return self.layout.locate(folder, level, dotted)

        surroundings = Surroundings(
            locate,
            self.follow if follows else lambda origin: None,
            lambda: self._stub_of(path),
            self.layout.submodules(folder) if is_package_file(path) else frozenset(),
        )
        self._reading.append(path)
        try:
            return read_module(source, self.outline(source), surroundings)
        finally:
            self._reading.pop()

    def _source_file(self, stem: Path, for_stub: bool = False) -> Path | None:
        path = self.reads.ask("stub" if for_stub else "module", str(stem))
        return Path(path) if path else None

    def module(self, path: Path, follows: bool = True) -> Module | Unreadable:
        """Return the file's module. Without `follows`, it reads no module that it imports."""
        if (key := (path, follows)) not in self._modules:
            with self.reads.recording() as facts:
                try:
                    self._modules[key] = self.read(self.source(path), follows), facts
                except Unreadable as error:
                    error.path = path
                    self._modules[key] = error.with_traceback(None), facts
        module, facts = self._modules[key]
        self.reads.use(facts)
        return module

    def follow(self, origin: Origin) -> Module | None:
        """Return the module that an import leads to, if it can be read and is no cycle."""
        if origin.stem is None:
            return None
        for_stub = bool(self._reading) and self._reading[-1].suffix == ".pyi"
        path = self._source_file(origin.stem / (origin.name or ""), for_stub)
        if path in self._reading or len(self._reading) > MAX_DEPTH:
            self.reads.use([CYCLE])
            self.has_met_cycle = True
            return None
        module = path and self.module(path)
        return module if isinstance(module, Module) else None

    def _lookup(self, stem: Path, name: str) -> Binding | None:
        """Look up one name of a module. Its star imports are followed only if need be."""
        if (path := self._source_file(stem)) is None or path.suffix == ".pyi":
            return None
        module = self.module(path, follows=False)
        if (
            isinstance(module, Module)
            and name not in module.bindings
            and module.has_unknown_names
        ):
            module = self.module(path)
        return module.bindings.get(name) if isinstance(module, Module) else None

    def _registers(self, helper: Origin) -> bool:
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

    def _sets(self, folder: str, module: str, name: str) -> bool:
        tail, word = re.escape(module), re.escape(name)
        setting = rf"{tail}\.{word}\s*=[^=]|setattr\(\s*[\w.]*{tail},\s*.{word}\b"
        self.reads.ask("folder", folder)
        return any(
            name.encode() in text and re.search(setting.encode(), text)
            for text in self.contents(folder).values()
        )

    def work_out(self, fact: Fact) -> str | None:
        """Return a fact that rests on other files. An edit there seldom changes it."""
        reads = self.reads
        if fact not in reads.grounds:
            with reads.recording() as grounds:
                match fact:
                    case "registers", stem, name:
                        holds = self._registers(
                            Origin(Path(stem) if stem else None, name)
                        )
                    case _:
                        holds = self._sets(*fact[1:])
            reads.grounds[fact], reads.values[fact] = grounds, "yes" * holds
        reads.use([fact, *reads.grounds[fact] & {CYCLE}])
        return reads.values[fact]

    def may_register(self, helper: Origin) -> bool:
        """Return whether a decorator or call might add to `__all__`, as `@public` does."""
        return bool(
            self.work_out(("registers", str(helper.stem or ""), helper.name or ""))
        )

    def may_be_set_from_outside(self, module: Module, name: str) -> bool:
        """Return whether other code might set the name on the module, from outside."""
        for stem in module.imported:
            path = self._source_file(stem)
            is_compiled = path and path.suffix == ".pyi" != module.source.path.suffix
            stub = self.module(path) if path and is_compiled else None
            if isinstance(stub, Module) and name in stub.bindings:
                return True
        # Code that sets such a name is nearly always in the same package.
        path = module.source.path
        return bool(self.work_out(("sets", str(path.parent), stem_of(path).name, name)))
