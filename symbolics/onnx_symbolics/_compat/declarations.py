"""The three ways to lean on a library's private parts: a name, an attribute, a patch."""

import contextlib
import functools
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

# The releases that a declaration holds for, as pip would take them.
TORCH_2_11_ON = "torch>=2.11"
ONNXSCRIPT_0_7_ON = "onnxscript>=0.7.2"
ONNXRUNTIME_1_32_ON = "onnxruntime>=1.32"

DECLARED: list["Declaration"] = []


@dataclass(eq=False)
class Declaration:
    # As in an entry point: `module:name` or `module:Class.name`.
    path: str
    holds_for: str
    purpose: str

    def __post_init__(self) -> None:
        DECLARED.append(self)

    @functools.cached_property
    def name(self) -> str:
        return self.path.replace(":", ".").rpartition(".")[2]

    @functools.cached_property
    def owner(self) -> Any:
        """The module, class or object that has the name."""
        module, _, inside = self.path.partition(":")
        return pkgutil.resolve_name(f"{module}:{inside.rpartition('.')[0]}")

    @property
    def current(self) -> Any:
        """Read anew each time, since torch or a patch may have set it."""
        return getattr(self.owner, self.name)


@dataclass(eq=False)
class Name(Declaration):
    """In the body of a class, it reads as the thing that it names."""

    # Those of its own attributes that we use.
    members: tuple[str, ...] = ()

    def __get__(self, instance: object, namespace: type) -> Any:
        return self.current


class Attribute(Declaration):
    """One that the instances of a class have. Call it with an instance to read it."""

    def __call__(self, instance: Any, *default: Any) -> Any:
        return getattr(instance, self.name, *default)

    def set(self, instance: Any, value: Any) -> None:
        setattr(instance, self.name, value)


@contextlib.contextmanager
def _swapped(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    """Replaces an attribute that `owner` has or inherits, and leaves no trace after."""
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
    """Something that we replace for the length of a `with` block."""

    # The parameters that our replacement counts on, with "..." for any others that it
    # passes along. None for a value, and for C code, which states no signature.
    parameters: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._first_seen: list[Any] = []

    @property
    def original(self) -> Any:
        """What was there before any replacement of ours."""
        return self._first_seen[0] if self._first_seen else self.current

    def replaced_by(self, replacement: Any) -> contextlib.AbstractContextManager[None]:
        self._first_seen[:] = [self.original]
        return _swapped(self.owner, self.name, replacement)

    def replaced_on(
        self, target: Any, replacement: Any
    ) -> contextlib.AbstractContextManager[None]:
        """For one instance or subclass of the owner alone."""
        return _swapped(target, self.name, replacement)

    def undone(self) -> contextlib.AbstractContextManager[None]:
        """Puts the original back. If it was never replaced, this imports nothing."""
        if not self._first_seen:
            return contextlib.nullcontext()
        return self.replaced_by(self.original)
