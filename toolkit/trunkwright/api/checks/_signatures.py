"""`--signatures`: findings for the public names that stayed, and changed."""

import functools
from collections.abc import Iterator
from pathlib import Path

from trunkwright.api.analysis._module import Module
from trunkwright.api.checks._finding import Finding
from trunkwright.api.checks._public import PublicModules
from trunkwright.api.checks._static import unreadable
from trunkwright.api.signatures._compare import Comparison, Pair
from trunkwright.api.signatures._names import Defined, Namespace, Revision


def _namespaces(modules: PublicModules) -> dict[str, Namespace]:
    revision_of = functools.cache(Revision)
    return {
        dotted: revision_of(public.index).namespace_of(public.module)
        for dotted, public in modules.items()
        if isinstance(public.module, Module)
    }


def removed_modules(
    old: PublicModules, new: PublicModules, ref: str
) -> Iterator[Finding]:
    """Those that no removed name speaks for, such as one that only imported others."""
    packages = {
        dotted[:at] for dotted in new for at, each in enumerate(dotted) if each == "."
    }
    for dotted, public in old.items():
        if not (dotted in new or dotted in packages or public.names) and "." in dotted:
            package, _, name = dotted.rpartition(".")
            message = f"The module `{dotted}` was public at {ref} and is gone."
            yield Finding(public.path, 1, package, name, "removed", message)


def changed_signatures(
    old: PublicModules, new: PublicModules, top: Path
) -> Iterator[Finding]:
    """`top` is the folder that the new revision is in."""
    after, pairs, public = _namespaces(new), [], set()
    for dotted, namespace in _namespaces(old).items():
        lines = new[dotted].names if dotted in after else {}
        for name in old[dotted].names:
            if isinstance(was := namespace.find(name), Defined):
                public.add(was.last)
            stays = dotted in after and new[dotted].may_be_public(name)
            if isinstance(was, Defined) and stays and after[dotted].is_dangling(name):
                message = f"`{dotted}.{name}` is imported from a module that no longer has it."
                line = after[dotted].module.bindings[name].line
                yield Finding(new[dotted].path, line, dotted, name, "removed", message)
            elif was and stays and (now := after[dotted].find(name)):
                pairs.append(
                    Pair(dotted, name, was, now, after[dotted], lines.get(name, 1))
                )
    comparison = Comparison(public)
    for dotted, found in comparison.breaks(pairs):
        message = f"`{dotted}.{found.name}` {found.what}. Before: `{found.before}`."
        message += f" Now: `{found.after}`." if found.after else ""
        place = found.namespace.source.path, found.line
        yield Finding(
            *place, dotted, found.name, found.rule, message, found.before, found.after
        )
    # What the old revision could not do, no user relied on.
    for error in comparison.errors:
        if error.path and error.path.is_relative_to(top):
            layout = next(iter(new.values())).index.layout
            yield unreadable(error.path, layout.module_name(error.path), error)
