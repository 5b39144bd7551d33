"""Which input or output each of `input_names` and `output_names` goes to.

Stock deals them out in order. Here a name that the model itself has for a value, as
a parameter, a key or a field, goes to that value, and the rest are dealt out in order.
"""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from onnx_symbolics._compat import TreeSpec, fields_of, keys_of, pytree
from onnx_symbolics._core import Call, signature_of, unwrapped
from onnx_symbolics._errors import UsageError, warn

# The parameter, keys, fields and indices that lead to a value.
Path = tuple[Any, ...]


def _paths(spec: TreeSpec, path: Path = ()) -> Iterator[Path]:
    if spec.is_leaf():
        yield path
        return
    steps = keys_of(spec) or fields_of(spec) or range(spec.num_children)
    for step, child in zip(steps, spec.children(), strict=True):
        yield from _paths(child, (*path, step))


def _spellings(path: Path) -> set[str]:
    """Return the names that a place answers to: `ids`, `batch_ids` and `batch.ids` for
    `batch["ids"]`.
    """
    if not any(isinstance(step, str) for step in path):
        return set()
    last = {path[-1]} if isinstance(path[-1], str) else set()
    return last | {mark.join(map(str, path)) for mark in "_."}


def unused_name(name: str, taken: Collection[str | None]) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(1))
    return next(n for n in itertools.chain([name], numbered) if n not in taken)


@dataclass(frozen=True)
class IOPaths:
    """A graph's inputs, or its outputs, by their places in the call or the result."""

    kind: str
    paths: list[Path]
    # The model's names for what the graph lacks: None, a constant, or a skipped argument.
    absent: frozenset[str]
    keywords: frozenset[str] = frozenset()

    @classmethod
    def _of(
        cls,
        kind: str,
        paths: Iterable[Path],
        in_graph: Sequence[int],
        parameters: Iterable[str] = (),
        keywords: Iterable[str] = (),
    ) -> "IOPaths":
        paths = list(paths)
        present = [
            (*path, part) if part else path
            for path, count in zip(paths, in_graph, strict=True)
            for part in range(count)
        ]
        known = set(parameters).union(*map(_spellings, paths))
        used = [{*path[:1], *_spellings(path)} for path in present]
        return cls(
            kind, present, frozenset(known.difference(*used)), frozenset(keywords)
        )

    @classmethod
    def of_inputs(
        cls,
        model: Any,
        positional: Sequence[str | None],
        spec: TreeSpec,
        in_graph: Sequence[int],
    ) -> "IOPaths":
        """Return the inputs' places.

        `spec` is that of (args, kwargs), and `in_graph` counts the values of each leaf.
        """
        # torch's wrappers take `*args`, which are the parameters of the module inside.
        if (inner := unwrapped(model)) is not model:
            model, positional = inner, Call(tuple(positional), {}).names(inner)
        paths = [
            (first if is_keyword else positional[first] or first, *rest)
            for is_keyword, first, *rest in _paths(spec)
        ]
        signature = signature_of(model)
        parameters = [
            name
            for name, p in (signature.parameters.items() if signature else ())
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ]
        keywords = keys_of(spec.children()[1]) or ()
        return cls._of("input", paths, in_graph, parameters, keywords)

    @classmethod
    def of_call(cls, model: Any, call: Call, kinds: tuple[type, ...]) -> "IOPaths":
        """Return the places of a call's inputs.

        `kinds` are the leaves that become inputs.
        """
        leaves, spec = pytree.tree_flatten(call.tree)
        in_graph = [isinstance(leaf, kinds) for leaf in leaves]
        return cls.of_inputs(model, call.names(model), spec, in_graph)

    @classmethod
    def of_outputs(cls, spec: TreeSpec, in_graph: Sequence[int]) -> "IOPaths":
        return cls._of("output", _paths(spec), in_graph)

    def owner(self, name: str) -> int | None:
        """Return the one place that has this name in the model."""
        found = [i for i, path in enumerate(self.paths) if path == (name,)] or [
            i for i, path in enumerate(self.paths) if name in _spellings(path)
        ]
        return found[0] if len(found) == 1 else None

    def without_absent(self, names: Sequence[str]) -> list[str]:
        """Where there are too many names, drop those of what the graph lacks first."""
        kept = list(names)
        for name in reversed(names):
            if name in self.absent and len(kept) > len(self.paths):
                kept.remove(name)
        return kept

    def assign(self, names: Sequence[str]) -> list[str | None]:
        """Return the name of each place, or None. Any that are left over follow."""
        assigned: list[str | None] = [None] * len(self.paths)
        rest = []
        for name in self.without_absent(names):
            owner = self.owner(name)
            if owner is None or assigned[owner] is not None:
                rest.append(name)
            else:
                assigned[owner] = name
        others = iter(rest)
        assigned = [next(others, None) if name is None else name for name in assigned]
        return [*assigned, *others]

    def assign_without_gaps(self, names: Sequence[str]) -> list[str]:
        """Return the names as a list that stock can deal out.

        A gap gets the model's own name.
        """
        assigned = self.assign(names)
        while assigned and assigned[-1] is None:
            assigned.pop()
        return self.assign_to_all(names)[: len(assigned)]

    def assign_to_all(
        self, names: Sequence[str], taken: Collection[str | None] = ()
    ) -> list[str]:
        """Return a name for each place: one of `names`, or else one from its path."""
        assigned = self.assign(names)
        for index, path in enumerate(self.paths):
            if assigned[index] is None:
                steps = (
                    path if path and isinstance(path[0], str) else (self.kind, *path)
                )
                own = "_".join(map(str, steps))
                assigned[index] = unused_name(own, {*assigned, *taken})
        return [name for name in assigned if name is not None]

    def warn_of_doubts(self, names: Sequence[str]) -> None:
        """Warn where the names may have been meant otherwise."""
        kept, assigned = self.without_absent(names), self.assign(names)
        for name, path in zip(assigned, self.paths, strict=False):
            if name in self.absent:
                warn(
                    f"{self.kind}_names gives the name {name!r} to "
                    f"{'.'.join(map(str, path))}. The model's own {name} is no "
                    f"{self.kind} of the graph."
                )
        owned = [(name, o) for name in kept if (o := self.owner(name)) is not None]
        if len(owned) != 1 or self.keywords.intersection(self.paths[owned[0][1]][:1]):
            return
        ((name, owner),) = owned
        if any(n != name and assigned[i] != n for i, n in enumerate(kept)):
            warn(
                f"{self.kind}_names has {name!r} in place {kept.index(name)}, but it is "
                f"the model's name for {self.kind} {owner}, and goes there. The "
                f"{self.kind}s are {assigned}. To name them in order, use other names."
            )


def in_order_of_names(
    model: Any, call: Call, names: Sequence[str], kinds: tuple[type, ...]
) -> Call:
    """Return the call with its keywords in the order of `names`, since they have none
    of their own.
    """
    places = IOPaths.of_call(model, call, kinds)
    assigned = places.assign(names)
    if assigned[: len(names)] == list(names):
        return call
    ranks: dict[Any, int] = {}
    for name, path in zip(assigned, places.paths, strict=False):
        if name is not None:
            ranks.setdefault(path[0], names.index(name))
    order = sorted(call.kwargs, key=lambda keyword: ranks.get(keyword, len(names)))
    return Call(call.args, {keyword: call.kwargs[keyword] for keyword in order})


def from_front(axes: Any, rank: int) -> Any:
    """Return one input's axes with none negative. Stock ignores those, or crashes."""

    def index(axis: Any) -> Any:
        if not isinstance(axis, int) or axis >= 0:
            return axis
        if axis < -rank:
            raise UsageError(f"An input of rank {rank} has no axis {axis}.")
        return axis + rank

    if isinstance(axes, Mapping):
        return {index(axis): name for axis, name in axes.items()}
    return [index(axis) for axis in axes]
