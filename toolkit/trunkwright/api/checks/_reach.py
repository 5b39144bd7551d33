"""Finds the modules and the names that a change can reach, so that no others are compared."""

import ast
import functools
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from trunkwright.api.analysis import (
    SUFFIXES,
    Definition,
    Importers,
    Module,
    Unreadable,
    stem_of,
    whole_text,
    with_interface,
)
from trunkwright.api.checks._public import PublicApi
from trunkwright.api.signatures import Comparison, Defined, Revision, blocks, is_class

# Stands for every name of a module.
ANY = "*"
# Marks a name whose change shows only under the names of that definition itself. Most
# modules that import it merely call it or inherit from it, and need not be read.
ITSELF = "="
# Past this many, it is quicker to compare all modules than to search for those to compare.
MOST_MODULES = 200
_SPLIT_LIST = re.compile(rb"__all__\s*\+?=[\s(]*['\"]")


def plain(names: Iterable[str]) -> set[str]:
    return {name.removeprefix(ITSELF) for name in names}


def _only_itself(names: Iterable[str]) -> set[str]:
    return plain(name for name in names if name.startswith(ITSELF))


def _provided(module: Module | None) -> dict[str, object]:
    """Return what importers see of each name, apart from its definition."""
    if module is None:
        return {ANY: None}
    listing, found = module.listing, dict[str, object]()
    entries = listing.entries if listing else {}
    for name in {*module.bindings, *module.submodules, *entries}:
        binding, entry = module.bindings.get(name), entries.get(name)
        found[name] = (
            binding and (binding.kind, binding.origin, binding.is_exported),
            module.surely_has(name),
            name in module.submodules,
            entry and entry.is_certain,
        )
    found[ANY] = (
        module.may_have_hidden_names,
        "__getattr__" in module.bindings,
        listing and (listing.computed, listing.is_everywhere),
    )
    return found


def _names_set_by(node: ast.stmt) -> set[str]:
    """Return the names that a statement binds, and the classes that it may add to, as
    `C.x = 1` does.
    """
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {node.name}
        case ast.Import() | ast.ImportFrom():
            return {alias.asname or alias.name for alias in node.names}
        case ast.Expr(ast.Call(ast.Name("setattr"), [ast.Name(name), *_])):
            return {name}
    targets = getattr(node, "targets", None) or [getattr(node, "target", ast.Pass())]
    return {
        n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)
    }


def _words_of_interface(node: ast.AST) -> Iterator[str]:
    """Yield the names that decide how a definition is used. A function's body has none."""
    waiting = [node]
    while waiting:
        match part := waiting.pop():
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                defaults = filter(None, (*part.args.defaults, *part.args.kw_defaults))
                waiting += (*part.decorator_list, *defaults)
            case ast.AnnAssign():
                waiting += filter(None, [part.value])
            case _:
                waiting += ast.iter_child_nodes(part)
                yield getattr(part, "id", "") or getattr(part, "attr", "")


class Reach:
    def __init__(
        self,
        old: PublicApi,
        new: PublicApi,
        changed: Collection[str],
        top: Path,
        signatures: bool,
    ) -> None:
        self._old, self._new, self._top = old, new, top
        self._changed, self._signatures = changed, signatures
        # For each module's stem, the names that may stand for something else now.
        self.names: dict[Path, set[str]] = defaultdict(set)
        self._searched: set[str] = set()
        self._revision = functools.cache(Revision)
        self._comparison = Comparison(lambda base: True)

    @functools.cached_property
    def importers(self) -> Importers:
        files = self._new.files
        paths = [p for p in files.python_files(self._top) if self._is_searched(p)]
        return Importers(self._new.indexes[0].layout, files.read_all(paths))

    def _is_searched(self, path: str) -> bool:
        """Return whether the file is searched for importers.

        Tests are not, unless they changed.
        """
        return path in self._changed or self._old.files.is_file(path)

    def _module(self, api: PublicApi, path: Path) -> Module | None:
        module = api.index_for(path).module(path) if api.files.is_file(path) else None
        return module if isinstance(module, Module) else None

    def _statements(self, api: PublicApi, module: Module | None) -> list[ast.stmt]:
        tree = module and api.indexes[0].outline(module.source)
        return [node for block in blocks(tree.body) for node in block] if tree else []

    def _texts(self, api: PublicApi, module: Module) -> dict[str, list[str]]:
        """Return the statements that set each name. Of an import, only its own part."""
        found = defaultdict(list)
        for node in self._statements(api, module):
            if isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    said = f"{node.level} {node.module} {alias.name}"
                    found[alias.asname or alias.name].append(said)
            elif not isinstance(node, ast.Import):
                for name in _names_set_by(node):
                    found[name].append(whole_text(node, module.source))
        return found

    def _is_known_elsewhere(self, member: str) -> bool:
        before = self._old.files.read_all(self._changed).values()
        return any(member.encode() in content for content in before) or bool(
            self.importers.mentions(member).difference(self._changed)
        )

    def _effect(self, name: str, old: Module, new: Module) -> str | None:
        """Return the name of an edited definition, marked or not. None: it is harmless."""
        was, now = (
            self._revision(api.index_for(module.source.path))
            .namespace_of(module)
            .find(name)
            for api, module in ((self._old, old), (self._new, new))
        )
        if not (isinstance(was, Defined) and isinstance(now, Defined)):
            return name
        is_own = was.namespace.module is old and now.namespace.module is new
        edit = (
            self._comparison.edit(was, now)
            if is_own and was.name == now.name == name
            else None
        )
        # A new member can hide one that a subclass had from another of its bases.
        if edit is None or any(map(self._is_known_elsewhere, edit.added_members)):
            return name
        if not edit.breaks:
            return None
        # The break of a private class is reported on those that inherit from it.
        dotted = self._old.index_for(path := old.source.path).layout.module_name(path)
        before, after = self._old.modules.get(dotted), self._new.modules.get(dotted)
        is_public = (
            before and after and name in before.names and after.may_be_public(name)
        )
        return ITSELF + name if is_public or not is_class(was) else name

    def _edited(self, old: Module, new: Module) -> set[str]:
        before, after = self._texts(self._old, old), self._texts(self._new, new)
        differing = (n for n in before.keys() | after if before.get(n) != after.get(n))
        return set(filter(None, (self._effect(name, old, new) for name in differing)))

    def _with_users(
        self, api: PublicApi, module: Module | None, names: set[str]
    ) -> set[str]:
        """Add the module's names that inherit from these, rename them or default to them."""
        statements, found, latest = (
            self._statements(api, module),
            set(names),
            set(names),
        )
        while module and latest and ANY not in found:
            users, words = set[str](), plain(latest)
            for node in statements:
                if isinstance(node, ast.Import | ast.ImportFrom):
                    renamed = (
                        a for a in node.names if a.asname != a.name and a.name in words
                    )
                    users.update(alias.asname for alias in renamed if alias.asname)
                elif (own := _names_set_by(node)) - found:
                    text = whole_text(node, module.source)
                    among = latest if isinstance(node, Definition) else words - own
                    if any(name in text for name in among):
                        whole = with_interface(node, module.source)
                        users |= (
                            set()
                            if among.isdisjoint(_words_of_interface(whole))
                            else own
                        )
            latest = users - found
            found |= latest
        return found

    def _changed_in(
        self, path: Path, arriving: set[str], is_first_visit: bool
    ) -> set[str]:
        old, new = self._module(self._old, path), self._module(self._new, path)
        names = set(arriving)
        if is_first_visit:
            before, after = _provided(old), _provided(new)
            names.update(
                n for n in before.keys() | after if before.get(n) != after.get(n)
            )
        if not (old and new):
            return {ANY}
        if not self._signatures:
            return names
        try:
            if is_first_visit and str(path) in self._changed:
                names |= self._edited(old, new)
            names = self._with_users(self._new, new, names)
            return (
                self._with_users(self._old, old, names)
                if str(path) in self._changed
                else names
            )
        except (Unreadable, RecursionError):
            return {ANY}

    def _files_of(self, stem: Path) -> list[Path]:
        paths = (f"{base}{s}" for base in (stem, stem / "__init__") for s in SUFFIXES)
        return [
            Path(p)
            for p in paths
            if self._old.files.is_file(p) or self._new.files.is_file(p)
        ]

    def _importers_of(
        self, stem: Path, names: set[str]
    ) -> Iterator[tuple[Path, set[str]]]:
        """Yield the stem of each module that takes these names, with those that it takes."""
        importers = self.importers
        for path in importers.direct_star_importers(stem):
            yield stem_of(path), names
        for file in importers.users_of_all(stem, or_dir=True):
            yield stem_of(Path(file)), names
        for package in stem.parents:
            if b"attach" in importers.contents.get(
                os.path.join(package, "__init__.py"), b""
            ):
                yield package, names
        if self._signatures and (
            others := {n for n in names if not n.startswith(ITSELF)}
        ):
            for file, taken in importers.takers(stem, None if ANY in names else others):
                yield stem_of(Path(file)), taken
        for name in _only_itself(names) - self._searched:
            self._searched.add(name)
            for file in self._may_export(name):
                yield stem_of(Path(file)), {ITSELF + name}

    def _may_export(self, name: str) -> Iterator[str]:
        """Yield the packages that mention the name, and the modules that list or rename it."""
        word = re.escape(name.encode())
        listed = re.compile(rb"%s(?<!\w%s)(?:['\"]|\.__name__|\s+as\b)" % (word, word))
        assigned = re.compile(rb"=[\s(]*[\w.]*\b%s[\s)]*?(?:[#;\r\n]|\Z)" % word)
        for file in sorted(self.importers.mentions(name)):
            content = self.importers.contents[file]
            is_package = os.path.basename(file).startswith("__init__.")
            if is_package or any(
                each.search(content) for each in (listed, assigned, _SPLIT_LIST)
            ):
                yield file

    def _first_steps(
        self, unreadable: Collection[str]
    ) -> Iterator[tuple[Path, set[str]]]:
        for file in sorted(self._changed):
            stem = stem_of(Path(file))
            yield stem, {ANY} if file in unreadable else set()
            # A module that comes or goes is a name of each package above it that does too.
            path, old, new = Path(file), self._old.files, self._new.files
            while old.exists(str(path)) != new.exists(str(path)) and path != self._top:
                yield path.parent, {path.stem}
                path = path.parent

    def spread(self, unreadable: Collection[str]) -> bool:
        """Fill `names`. Return False if the change reaches too many modules for that."""
        waiting = list(self._first_steps(unreadable))
        while waiting:
            stem, arriving = waiting.pop()
            is_first_visit, known = stem not in self.names, self.names[stem]
            if ANY in known or (not is_first_visit and arriving <= known):
                continue
            found = set(arriving)
            for path in self._files_of(stem):
                found |= self._changed_in(path, arriving, is_first_visit)
            if news := found - known:
                known |= news
                waiting += self._importers_of(stem, news)
            if len(self.names.keys() | {each for each, _ in waiting}) > MOST_MODULES:
                return False
        return True
