"""The three ways to use a library's private parts: a name, an attribute and a patch."""

import contextlib
import functools
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

# The releases of each library that its declarations hold for, as pip would take them.
RELEASES = {
    "torch": "torch>=2.11",
    "onnxscript": "onnxscript>=0.7.2",
    "onnxruntime": "onnxruntime>=1.32",
}

# Every declaration, for the tests to check against the installed releases.
DECLARED: list["Declaration"] = []


@dataclass(eq=False)
class Declaration:
    """One private part of a library that this package relies on."""

    # As in an entry point: `module:name` or `module:Class.name`.
    path: str
    purpose: str
    # By default, the entry in RELEASES for the library that `path` starts with.
    holds_for: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        library = self.path.replace(":", ".").partition(".")[0]
        self.holds_for = self.holds_for or RELEASES[library]
        DECLARED.append(self)

    @functools.cached_property
    def name(self) -> str:
        return self.path.replace(":", ".").rpartition(".")[2]

    @functools.cached_property
    def owner(self) -> Any:
        """Import and return the module, class or object that has the name."""
        module, _, inside = self.path.partition(":")
        return pkgutil.resolve_name(f"{module}:{inside.rpartition('.')[0]}")

    @property
    def current(self) -> Any:
        """Look the name up. It is not cached, since torch or a patch may set it."""
        return getattr(self.owner, self.name)


@dataclass(eq=False)
class Name(Declaration):
    """A private name. As an attribute of a class, it reads as the thing it names."""

    # The attributes of the named thing that we use, which the tests check too.
    members: tuple[str, ...] = ()

    def __get__(self, instance: object, namespace: type) -> Any:
        return self.current


class Attribute(Declaration):
    """A private attribute of a class's instances. Call it with one to read it."""

    def __call__(self, instance: Any, *default: Any) -> Any:
        return getattr(instance, self.name, *default)

    def set(self, instance: Any, value: Any) -> None:
        setattr(instance, self.name, value)


@contextlib.contextmanager
def _swapped(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    """Replace an attribute that `owner` has or inherits, and leave no trace after."""
    getattr(owner, name)
    own = vars(owner).get(name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        if own is None:
            delattr(owner, name)
        else:
            setattr(owner, name, own)


@dataclass(eq=False)
class Patch(Declaration):
    """A part of a library that we replace for the length of a `with` block."""

    # The parameters that our replacement counts on, with "..." for any others that it
    # passes along. None for a value, and for C code, which states no signature.
    parameters: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._first_seen: list[Any] = []

    @property
    def original(self) -> Any:
        """Return what was there before any replacement of ours."""
        return self._first_seen[0] if self._first_seen else self.current

    def replaced_by(self, replacement: Any) -> contextlib.AbstractContextManager[None]:
        """Put `replacement` in the name's place within a `with` block."""
        self._first_seen[:] = [self.original]
        return _swapped(self.owner, self.name, replacement)

    def replaced_on(
        self, target: Any, replacement: Any
    ) -> contextlib.AbstractContextManager[None]:
        """Replace the name on one instance or subclass of the owner alone."""
        return _swapped(target, self.name, replacement)

    def undone(self) -> contextlib.AbstractContextManager[None]:
        """Put the original back within a `with` block.

        If it was never replaced, this imports nothing.
        """
        if not self._first_seen:
            return contextlib.nullcontext()
        return self.replaced_by(self.original)
