"""`--since REF --signatures`."""

import inspect
import itertools
import random

import pytest

DATA = "from dataclasses import *\nfrom typing import *\n"


def breaks(tree, old, new):
    tree.write(old).commit()
    found = tree.write(new).findings("--since=HEAD", "--signatures")
    return [finding for finding in found if not finding.startswith("added")]


def in_class(body, header="class C:"):
    return header + "".join(f"\n    {line}" for line in body.split("\n")) + "\n"


@pytest.mark.parametrize(
    "old, new, rules",
    [
        ("a, b", "a", "parameter-removed"),
        ("a, *args", "a", "parameter-removed"),
        ("a, b=1", "a, **kwargs", "parameter-removed"),
        ("a, b", "a, c", "parameter-renamed"),
        ("a, b", "b, a", "parameter-moved parameter-moved"),
        ("a, b=1", "a, c=0, b=1", "parameter-moved"),
        ("a=1", "a", "parameter-required"),
        ("a", "a, *, b", "parameter-required"),
        ("a", "*, a", "parameter-kind"),
        ("a", "a, /", "parameter-kind"),
        ("a=1", "a=2", "default-changed"),
        ("a=1", "a=True", "default-changed"),
        ("a, /", "b, /", ""),
        ("__a", "b, /", ""),
        ("a, /, *, b", "a, b", ""),
        ("*, a, b", "*, b, a", ""),
        ("*args, **kwargs", "*items, **options", ""),
        ("a, *, b=1", "a, **kwargs", ""),
        ("a: int", "a: str = 'x', b=2", ""),
        ("a=1000.0, b='x', c=()", 'a=1e3, b="x", c=tuple()', ""),
        ("a, _cache=None", "a", ""),
    ],
)
def test_parameters(tree, old, new, rules):
    found = breaks(tree, f"def f({old}): ...", f"def f({new}): ...")
    assert found == [f"{rule} f" for rule in rules.split()]


def test_it_reports_just_the_functions_for_which_a_call_fails_or_means_another_thing(
    tree,
):
    rng = random.Random(0)

    def parameters():
        names = rng.sample("abc", rng.randint(0, 3))
        star, optional = (rng.randint(0, len(names)) for _ in range(2))
        parts = [f"{n}=0" if i >= optional else n for i, n in enumerate(names)]
        return ", ".join(parts[:star] + ["*"] * (star < len(parts)) + parts[star:])

    def meaning(text, count, keywords):
        try:
            bound = inspect.signature(eval(f"lambda {text}: 0")).bind(
                *range(count), **dict.fromkeys(keywords)
            )
        except TypeError:
            return None
        return dict(bound.arguments)

    keywords = [k for size in range(4) for k in itertools.combinations("abc", size)]
    calls = list(itertools.product(range(4), keywords))
    pairs = [(parameters(), parameters()) for _ in range(300)]
    broken = {
        f"f{i}"
        for i, (old, new) in enumerate(pairs)
        if any(meaning(old, *call) not in (None, meaning(new, *call)) for call in calls)
    }
    texts = (
        "".join(f"def f{i}({pair[side]}): ...\n" for i, pair in enumerate(pairs))
        for side in (0, 1)
    )
    assert {finding.split()[1] for finding in breaks(tree, *texts)} == broken
    assert 50 < len(broken) < 280


@pytest.mark.long(keep=11)
@pytest.mark.parametrize(
    "old, new, found",
    [
        ("def m(self): ...", "pass", "member-removed C.m"),
        ("x = 1", "pass", "member-removed C.x"),
        ("x: int", "pass", "member-removed C.x"),
        ("def __init__(self): self.x = 1", "pass", "member-removed C.x"),
        ("def __len__(self): ...", "pass", "member-removed C.__len__"),
        ("def __init__(self, a): ...", "pass", "parameter-removed C.__init__"),
        ("pass", "def __new__(cls, a): ...", "parameter-required C.__init__"),
        (
            "def __call__(self, a): ...",
            "def __call__(self, b): ...",
            "parameter-renamed C.__call__",
        ),
        ("def m(self): ...", "@property\ndef m(self): ...", "kind-changed C.m"),
        (
            "def __init__(self, n): self.n = n",
            "def __init__(self, n): ...\ndef n(self): ...",
            "kind-changed C.n",
        ),
        ("def __init__(self): self.f = partial(g)", "def f(self): ...", ""),
        (
            "@deprecated('a')\ndef m(self, a=1): ...",
            "def m(self): ...",
            "parameter-removed C.m",
        ),
        (
            "def m(self): ...",
            "if TYPE_CHECKING:\n  def m(self, a): ...\nelse:\n  def m(self): ...",
            "",
        ),
        ("if PY2:\n  def next(self): ...", "pass", ""),
        ("def x(self): ...\nx = property(x)", "@property\ndef x(self): ...", ""),
        (
            "def __init__(self): self.x = 1",
            "def __init__(self): self.register_buffer('x', 1)",
            "",
        ),
        ("def m(self): ...", "async def m(self): ...", "kind-changed C.m"),
        ("@staticmethod\ndef m(): ...", "def m(self): ...", "kind-changed C.m"),
        (
            "@property\ndef x(s): ...\n@x.setter\ndef x(s, v): ...",
            "@property\ndef x(s): ...",
            "kind-changed C.x",
        ),
        ("class In:\n  def m(self): ...", "class In: ...", "member-removed C.In.m"),
        ("def m(self, a): ...", "@staticmethod\ndef m(a): ...", ""),
        ("def m(self): ...", "def n(this): ...\nm = n", ""),
        ("def __init__(self): self.x = 1", "@property\ndef x(self): ...", ""),
        ("def __init__(self): self.x = 1", "def _reset(self):\n  self.x = 1", ""),
        ("def m(self): ...", "def __getattr__(self, name): ...", ""),
        ("def __repr__(self): ...\ndef _m(self): ...", "pass", ""),
        ("def __add__(self, a): ...", "def __add__(self, b): ...", ""),
    ],
)
def test_members(tree, old, new, found):
    assert breaks(tree, in_class(old), in_class(new)) == ([found] if found else [])


@pytest.mark.parametrize(
    "old, new, rules",
    [
        ("a: int\nb: int", "b: int\na: int", "parameter-moved parameter-moved"),
        ("a: int = 1", "a: int = field(default=2)", "default-changed"),
        ("a: int", "a: int\nb: int", "parameter-required"),
        ("a: int", "_: KW_ONLY\na: int", "parameter-kind"),
        ("a: int = 1", "a: int = field(default=1, init=False)", "parameter-removed"),
        (
            "a: int = 1",
            "b: ClassVar[int] = 0\nc: int = field(default=0, kw_only=True)\na: int = field(default=1)",
            "",
        ),
        (
            "a: list = field(default_factory=list)",
            "a: list = field(default_factory=lambda: [])",
            "",
        ),
    ],
)
def test_dataclass_fields(tree, old, new, rules):
    texts = (DATA + in_class(body, "@dataclass\nclass C:") for body in (old, new))
    assert breaks(tree, *texts) == [f"{rule} C.__init__" for rule in rules.split()]


OVERLOADS = "from typing import overload\n@overload\ndef f(a): ...\n{}def f(*args, **kwargs): ..."
BASE = "class B:\n  def m(self{}): ...\n"


@pytest.mark.parametrize(
    "old, new, found",
    [
        ("def f(): ...", "f = 1", ["kind-changed f"]),
        ("class f: ...", "def f(): ...", ["kind-changed f"]),
        ("def f(): ...", "async def f(): ...", ["kind-changed f"]),
        ("def f(a): ...", "import functools\nf = functools.partial(print)", []),
        ("def f(a): ...", "def g(a): ...\nf = g", []),
        ("_N = 1\ndef f(a=_N): ...", "_N = 2\ndef f(a=_N): ...", ["default-changed f"]),
        ("def f(a=1): ...", "_N = 1\ndef f(a=_N): ...", []),
        ("_A = object()\ndef f(a=_A): ...", "_B = object()\ndef f(a=_B): ...", []),
        ("def f(a): ...", "@renamed('a', 'b')\ndef f(b): ...", []),
        (
            OVERLOADS.format("@overload\ndef f(a, b): ...\n"),
            OVERLOADS.format(""),
            ["parameter-removed f"],
        ),
        (OVERLOADS.format(""), OVERLOADS.format("@overload\ndef f(a, b): ...\n"), []),
        ("class E(ValueError): ...", "class E(Exception): ...", ["base-removed E"]),
        ("class E(Exception): ...", "class E(ValueError): ...", []),
        (
            "class B: ...\nclass C(B): ...",
            "class B: ...\nclass C: ...",
            ["base-removed C"],
        ),
        (
            "class B: ...\nclass C(B): ...",
            "class B: ...\nclass M(B): ...\nclass C(M): ...",
            [],
        ),
        ("class _B: ...\nclass C(_B): ...", "class C(object): ...", []),
        ("class C:\n  def m(self): ...", BASE.format("") + "class C(B): ...", []),
        ("class C:\n  def m(self): ...", "from other import B\nclass C(B): ...", []),
        ("class C(dict):\n  def get(self): ...", "class C(dict): ...", []),
        (
            BASE.format("") + "class C(B): ...",
            BASE.format(", a") + "class C(B): ...",
            ["parameter-required B.m"],
        ),
        (
            BASE.format("") + "class C(B):\n  def m(self): ...",
            BASE.format(", a") + "class C(B):\n  def m(self, a): ...",
            ["parameter-required B.m", "parameter-required C.m"],
        ),
        (
            DATA
            + "@dataclass\nclass _B:\n  a: int\n@dataclass\nclass C(_B):\n  z: int",
            DATA
            + "@dataclass\nclass _B:\n  a: int\n  b: int\n@dataclass\nclass C(_B):\n  z: int",
            ["parameter-moved C.__init__", "parameter-required C.__init__"],
        ),
        ("def f(a): ...", "def f(a):\n  return 1 +", ["syntax-error"]),
    ],
)
def test_kinds_constants_overloads_and_bases(tree, old, new, found):
    assert breaks(tree, old, new) == found


@pytest.mark.parametrize(
    "init",
    [
        "from ._impl import C",
        "from pkg._impl import *",
        "from . import _impl\nC = _impl.C",
        "if TYPE_CHECKING:\n  from ._impl import C\ndef __getattr__(name): ...",
    ],
)
def test_a_finding_is_where_the_private_definition_is_and_nothing_is_imported(
    tree, init
):
    files = {
        "pkg/__init__.py": f"{init}\n__all__ = ['C']\nopen('imported', 'w')",
        "pkg/_impl.py": "from ._base import Base\nclass C(Base): ...",
        "pkg/_base.py": "class Base:\n  def m(self, a, *, b=1): ...",
    }
    tree.write(files).commit()
    tree.write(
        {
            "pkg/_base.py": "class Base:\n\n  def m(self, a): ...".replace(
                "\n", "\r\n"
            ).encode("utf-8-sig")
        }
    )
    (found,) = tree.json("--since=HEAD", "--signatures")
    assert found.pop("message").endswith("Before: `C.m(a, *, b=1)`. Now: `C.m(a)`.")
    assert found == {
        "path": "pkg/_base.py",
        "line": 3,
        "module": "pkg",
        "name": "C.m",
        "rule": "parameter-removed",
        "before": "C.m(a, *, b=1)",
        "after": "C.m(a)",
    }
    assert tree.status == 1 and not (tree.root / "imported").exists()
    assert tree.findings("--since=HEAD") == []


def test_a_module_that_only_imported_is_missed_when_it_goes(tree):
    tree.write("from os import sep").commit()
    (tree.root / "pkg/mod.py").unlink()
    assert tree.findings("--since=HEAD", "--signatures") == ["removed mod"]


def test_cycles_and_long_chains_end(tree):
    chain = "class C0: ...\nN0 = 1\n" + "".join(
        f"class C{i + 1}(C{i}): ...\nN{i + 1} = (N{i}, N{i})\n" for i in range(200)
    )
    head = f"{chain}a = b\nb = a\nclass S(S): ...\n"
    found = breaks(tree, f"{head}def f(x=N200, y=a): ...", f"{head}def f(x=N200): ...")
    assert found == ["parameter-removed f"]


def test_a_re_export_whose_definition_went_is_removed(tree):
    old = {
        "pkg/__init__.py": "from ._a import f",
        "pkg/_a.py": "from ._b import f",
        "pkg/_b.py": "def f(): ...",
    }
    assert breaks(tree, old, {"pkg/_b.py": "def g(): ..."}) == ["removed f"]


ABSTRACT = "@abstractmethod\ndef g(self): ..."


@pytest.mark.parametrize(
    "old, new, header, found",
    [
        ("pass", ABSTRACT, "class C(ABC):", ["abstract-added C.g"]),
        (
            "def g(self): ...",
            ABSTRACT,
            "class C(metaclass=ABCMeta):",
            ["abstract-added C.g"],
        ),
        (
            "pass",
            ABSTRACT.replace("g(", "_g("),
            "class C(ABC):",
            ["abstract-added C._g"],
        ),
        (ABSTRACT, "def g(self): ...", "class C(ABC):", []),
        ("pass", ABSTRACT, "class C:", []),
    ],
)
def test_a_new_abstract_method_breaks_subclasses(tree, old, new, header, found):
    before, after = ("from abc import *\n" + in_class(b, header) for b in (old, new))
    assert breaks(tree, before, after) == found


@pytest.mark.parametrize(
    "old, new, found",
    [
        ("@dataclass", "@dataclass(frozen=True)", ["became-frozen C"]),
        ("@attrs.define", "@attrs.frozen", ["became-frozen C"]),
        ("@dataclass(order=True)", "@dataclass", ["member-removed C"]),
        ("@dataclass(frozen=True)", "@dataclass(frozen=True, slots=True)", []),
    ],
)
def test_what_a_decorator_takes_from_instances_is_a_break(tree, old, new, found):
    before, after = (
        f"{DATA}import attrs\n{d}\n{in_class('a: int')}" for d in (old, new)
    )
    assert breaks(tree, before, after) == found


@pytest.mark.parametrize("has_stub", [True, False])
def test_the_names_of_a_lazy_package_are_compared(tree, has_stub):
    def package(*names, parameter="image"):
        attach = f"attach(__name__, submod_attrs={{'_f': {list(names)}}})"
        face = "import lazy_loader as lazy\n__getattr__, __dir__, __all__ = lazy."
        stub = {"pkg/__init__.pyi": f"from ._f import {', '.join(names)}"}
        return (stub if has_stub else {}) | {
            "pkg/__init__.py": face
            + ("attach_stub(__name__, __file__)" if has_stub else attach),
            "pkg/_f.py": f"def blur({parameter}): ...\ndef sharpen(): ...",
        }

    found = breaks(tree, package("blur", "sharpen"), package("blur", parameter="a"))
    assert found == ["parameter-renamed blur", "removed sharpen"]
