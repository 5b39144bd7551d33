"""`--signatures`: findings for the public names that stayed, and changed."""

import functools
from collections.abc import Callable, Container, Iterator, Mapping

from trunkwright.api.analysis import Module, Unreadable
from trunkwright.api.checks._finding import Finding
from trunkwright.api.checks._public import PublicModule, PublicModules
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


def removed_modules(
    old: PublicModules, new: PublicModules, ref: str
) -> Iterator[Finding]:
    """Those that no removed name speaks for, such as one that only imported others."""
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
        """Of the definitions that could not be compared, in either revision."""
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
