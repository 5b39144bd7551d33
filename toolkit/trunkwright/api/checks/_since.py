"""`--since REF`: the public names that went, those that came, and those that changed."""

import ast
import contextlib
import functools
from collections.abc import (
    Callable,
    Collection,
    Container,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from pathlib import Path
from typing import NamedTuple

from trunkwright import _git
from trunkwright._collector import without_collecting
from trunkwright._errors import UsageError
from trunkwright.api.analysis import (
    SUFFIXES,
    Commit,
    Files,
    Gone,
    Module,
    Source,
    Unreadable,
    WorkTree,
    at,
    changed_in_work_tree,
    check_new_bodies,
    cut_texts,
    is_in_tests,
    parse_outline,
    repository_root,
    resolve,
    stem_of,
)
from trunkwright.api.checks._findings import Finding
from trunkwright.api.checks._public import PublicApi, PublicModule, PublicModules
from trunkwright.api.checks._static import unreadable
from trunkwright.api.signatures import (
    Class,
    Comparison,
    Defined,
    Namespace,
    Pair,
    Revision,
)

# For each dotted module, the names to compare. None: all of them.
Scope = Mapping[str, Container[str] | None]

# With more than this many files changed, and a quarter of the modules, all are compared.
_FEW_FILES = 10


def removed_modules(
    old: PublicModules, new: PublicModules, ref: str
) -> Iterator[Finding]:
    """Yield each removed module that no removed name stands for, such as one that only
    imported others.
    """
    gone = [dotted for dotted in old if dotted not in new and "." in dotted]
    packages = {
        dotted[:at]
        for dotted in (new if gone else ())
        for at, each in enumerate(dotted)
        if each == "."
    }
    for dotted in gone:
        if not (dotted in packages or old[dotted].names):
            package, _, name = dotted.rpartition(".")
            message = f"The module `{dotted}` was public at {ref} and is gone."
            yield Finding(old[dotted].path, 1, package, name, "removed", message)


class Signatures:
    def __init__(self, old: PublicModules, new: PublicModules) -> None:
        self._old, self._new = old, new
        self._revision_of: Callable[..., Revision] = functools.cache(Revision)
        self._comparison = Comparison(functools.cache(self._had_public_name))

    @property
    def errors(self) -> list[Unreadable]:
        """The errors in definitions that could not be compared, in either revision."""
        return self._comparison.errors

    def _namespace(self, public: PublicModule | None) -> Namespace | None:
        if public is None or not isinstance(public.module, Module):
            return None
        return self._revision_of(public.index).namespace_of(public.module)

    def _definitions(self, public: PublicModule) -> Iterator[object]:
        namespace = self._namespace(public)
        things = map(namespace.find, public.names) if namespace else ()
        return (thing.last for thing in things if isinstance(thing, Defined))

    @functools.cached_property
    def _public_definitions(self) -> set[object]:
        return {
            node for public in self._old.values() for node in self._definitions(public)
        }

    def _had_public_name(self, base: Class) -> bool:
        namespace = base.namespace
        own = self._old.get(
            namespace.revision.index.layout.module_name(namespace.source.path)
        )
        # Its own module nearly always tells, and spares us reading all the others.
        if own and base.header in self._definitions(own):
            return True
        return base.header in self._public_definitions

    def changes(self, scope: Scope) -> Iterator[Finding]:
        pairs = []
        for dotted, wanted in scope.items():
            old, new = self._old.get(dotted), self._new.get(dotted)
            before, after = self._namespace(old), self._namespace(new)
            if not (old and new and before and after):
                continue
            for name in old.names:
                is_wanted = (wanted is None or name in wanted) and new.may_be_public(
                    name
                )
                was = before.find(name) if is_wanted else None
                if (
                    isinstance(was, Defined)
                    and after.is_dangling(name)
                    and not before.is_dangling(name)
                ):
                    message = f"`{dotted}.{name}` is imported from a module that no longer has it."
                    line = after.module.bindings[name].line
                    yield Finding(new.path, line, dotted, name, "removed", message)
                elif was and (now := after.find(name)):
                    pairs.append(
                        Pair(dotted, name, was, now, after, new.names.get(name, 1))
                    )
        for dotted, found in self._comparison.breaks(pairs):
            message = f"`{dotted}.{found.name}` {found.what}. Before: `{found.before}`."
            message += f" Now: `{found.after}`." if found.after else ""
            place = found.namespace.source.path, found.line
            yield Finding(
                *place,
                dotted,
                found.name,
                found.rule,
                message,
                found.before,
                found.after,
            )


class Change(NamedTuple):
    """Two revisions of the files under `top`."""

    old: Files
    new: Files
    top: Path
    # The files that may differ.
    paths: Collection[str]


def _shared_outlines() -> Callable[[Source], ast.Module]:
    """Return a parser that parses each text once, since most files are the same in both
    revisions.
    """
    trees: dict[tuple[Path, str], ast.Module] = {}

    def outline(source: Source) -> ast.Module:
        if (key := (source.path, source.text)) not in trees:
            trees[key] = parse_outline(source)
        return trees[key]

    return outline


def _gone(before: PublicModule | None, after: PublicModule | None) -> Container[str]:
    old, new = before and before.module, after and after.module
    return Gone(old, new) if isinstance(old, Module) and isinstance(new, Module) else ()


def _changed_names(
    old: PublicModules, new: PublicModules, among: Iterable[str], ref: str
) -> Iterator[Finding]:
    for dotted in among:
        before, after = old.get(dotted), new.get(dotted)
        path = (after or old[dotted]).path
        known = before.names if before else {}
        gone = _gone(before, after)
        for name in known:
            if not (after and after.may_be_public(name)) or name in gone:
                message = f"`{dotted}.{name}` was public at {ref} and is not now."
                yield Finding(path, 1, dotted, name, "removed", message)
        for name, line in after.names.items() if after else ():
            may_be_known = (
                before and before.has_computed_entries and before.may_be_public(name)
            )
            if name not in known and not may_be_known:
                message = f"`{dotted}.{name}` is newly public since {ref}."
                yield Finding(path, line, dotted, name, "added", message)


class _Revisions:
    def __init__(self, change: Change, named: Sequence[Path]) -> None:
        self._top, outline = change.top, _shared_outlines()
        self.old = PublicApi(change.old, named, change.top, outline)
        self.new = PublicApi(change.new, named, change.top, outline)
        before = change.old.read_all(change.paths)
        after = change.new.read_all(change.paths)
        self._changed = {
            path
            for path in change.paths
            if path.endswith(SUFFIXES)
            and (path not in after or before.get(path) != after[path])
            and (change.old.is_file(path) or change.new.is_file(path))
        }
        self._error_in = functools.cache(self._syntax_error)

    def _definitions_before(self, path: Path) -> set[str]:
        index = self.old.index_for(path)
        if not isinstance(module := index.module(path), Module):
            return set()
        return set(cut_texts(module.source, index.outline(module.source)))

    def _syntax_error(self, file: str) -> Unreadable | None:
        if not self.new.files.is_file(file):
            return None
        index = self.new.index_for(path := Path(file))
        if isinstance(module := index.module(path), Unreadable):
            return module
        try:
            if file in self._changed:
                before = self._definitions_before(path)
                check_new_bodies(module.source, index.outline(module.source), before)
        except Unreadable as error:
            return error
        return None

    @property
    def has_met_cycle(self) -> bool:
        return any(i.has_met_cycle for i in (*self.old.indexes, *self.new.indexes))

    def scope(self, signatures: bool) -> Scope | None:
        """Return what the change can reach, or None if that is too much to list."""
        old, new = self.old.modules, self.new.modules
        everything = old | new
        names_then = {public.file: dotted for dotted, public in old.items()}
        is_renamed = any(names_then.get(p.file, d) != d for d, p in new.items())
        if is_renamed or len(self._changed) > max(_FEW_FILES, len(everything) // 4):
            return None
        from trunkwright.api.checks._reach import ANY, Reach, plain

        reach = Reach(self.old, self.new, self._changed, self._top, signatures)
        if not reach.spread({file for file in self._changed if self._error_in(file)}):
            return None
        reached = {
            f"{base}{suffix}": None if ANY in names else plain(names)
            for stem, names in reach.names.items()
            for base in (stem, stem / "__init__")
            for suffix in SUFFIXES
        }
        scope: dict[str, Container[str] | None] = {}
        for dotted in everything:
            if (
                dotted not in old
                or dotted not in new
                or old[dotted].file != new[dotted].file
            ):
                scope[dotted] = None
            elif new[dotted].file in reached:
                scope[dotted] = reached[new[dotted].file]
        return scope

    @contextlib.contextmanager
    def files_read(self, api: PublicApi) -> Iterator[set[str]]:
        """Collect the files of that revision which are read meanwhile."""
        with contextlib.ExitStack() as stack:
            recordings = [stack.enter_context(i.reads.recording()) for i in api.indexes]
            yield (files := set[str]())
        files.update(
            fact[1] for facts in recordings for fact in facts if fact[0] == "text"
        )

    def _may_hide_a_break(self, file: str) -> bool:
        """Return whether the file has changed, or names a module that has."""
        content = self.new.files.read_all([file]).get(file, b"")
        names = (stem_of(Path(path)).name for path in self._changed)
        return file in self._changed or any(name.encode() in content for name in names)

    def unreadable(
        self, files: Iterable[str], errors: Iterable[Unreadable]
    ) -> Iterator[Finding]:
        # An error that only the old revision has is not among these.
        too_deep = {str(e.path): e for e in errors if "deeply" in str(e)}
        for file in files:
            error = self._error_in(file) or too_deep.get(file)
            if error and self._may_hide_a_break(file):
                layout = self.new.index_for(path := Path(file)).layout
                yield unreadable(path, layout.module_name(path), error)

    def not_compared(
        self, files: Iterable[str], errors: Iterable[Unreadable], ref: str
    ) -> Iterator[Finding]:
        """Yield a note for each file that has changed, and could not be read before."""
        in_definitions = {error.path: error for error in errors}
        for path in map(Path, self._changed.intersection(files)):
            index = self.old.index_for(path)
            error = in_definitions.get(path) or index.module(path)
            if isinstance(error, Unreadable) and not self._error_in(str(path)):
                message = f"This file could not be read at {ref}, so it was not compared: {error}."
                yield Finding(
                    path, 1, index.layout.module_name(path), "", "not-compared", message
                )


def _differences(
    revisions: _Revisions, scope: Scope | None, ref: str, signatures: bool
) -> set[Finding]:
    old, new = revisions.old.modules, revisions.new.modules
    scope = dict.fromkeys(old | new) if scope is None else scope
    comparison = Signatures(old, new)
    with (
        revisions.files_read(revisions.old) as then,
        revisions.files_read(revisions.new) as now,
    ):
        findings = set(_changed_names(old, new, scope, ref))
        if signatures:
            findings.update(removed_modules(old, new, ref), comparison.changes(scope))
    findings.update(revisions.unreadable(now, comparison.errors))
    return findings.union(revisions.not_compared(then, comparison.errors, ref))


def compare_revisions(
    change: Change, named: Sequence[Path], ref: str, signatures: bool
) -> list[Finding]:
    if not (change.paths and named):
        return []
    with without_collecting():
        revisions = _Revisions(change, named)
        if (scope := revisions.scope(signatures)) is not None:
            found = _differences(revisions, scope, ref, signatures)
            if not revisions.has_met_cycle:
                return sorted(found)
        if revisions.has_met_cycle:
            # Both revisions must enter a cycle of star imports at the same module.
            revisions = _Revisions(change, named)
        return sorted(_differences(revisions, None, ref, signatures))


def compare(named: Sequence[Path], ref: str, signatures: bool) -> list[Finding]:
    """Compare the work tree's public API with that of a commit."""
    folder = named[0] if named[0].is_dir() else named[0].parent
    top = repository_root(folder)
    if not all(path.is_relative_to(top) for path in named):
        raise UsageError("with --since, all the paths must be in one repository")
    git = functools.partial(_git.run, folder=top)
    with_tests = any(is_in_tests(f"{p.relative_to(top).as_posix()}/") for p in named)
    commit = resolve(git, ref)
    if not (paths := set(at(top, changed_in_work_tree(git, commit, with_tests)))):
        return []
    now = WorkTree()
    then = Commit(git, commit, top, with_tests)
    then.share(now, paths)
    return compare_revisions(Change(then, now, top, paths), named, ref, signatures)
