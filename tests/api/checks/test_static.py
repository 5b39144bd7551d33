import pytest

F, G = "def f(): ...\n", "def g(): ...\n"
NONE = "__all__ = []\n"


def test_a_finding_has_its_place_its_reason_and_both_remedies(tree):
    (finding,) = tree.write(NONE + "\n@print\n" + F).json()
    message = finding.pop("message")
    assert finding == {
        "path": "pkg/mod.py",
        "line": 4,
        "module": "pkg.mod",
        "name": "f",
        "rule": "unlisted",
    }
    assert (
        "looks public, since" in message and "List it" in message and "`_f`" in message
    )


@pytest.mark.parametrize(
    "listing",
    [
        "__all__ = ['f']",
        "__all__: list[str] = ['f']",
        "__all__: list[str]\n__all__ = ['f']",
        "__all__ = 'f',",
        "__all__ = []; __all__ += ('f',)",
        "__all__ = []\n__all__.extend(['f'])",
        "__all__ = []\n__all__.append('f')",
        "__all__ = []\n__all__.insert(0, f.__name__)",
        "__all__ = ['f', 'g']\n__all__.remove('g')",
        "__all__ = ['g']\n__all__ = ['f']",
        "__all__ = sorted(set(['f'] + ['f']))",
        "__all__ = 'f '.split()",
        "_names = ['f']\n__all__ = [*_names]",
        "__all__ = ['f']\n__all__.sort()\nassert __all__ == sorted(__all__)",
        "__all__ = ['f']\nclass _C: __all__ = ['g']",
        "__all__ = ['f']\ndef __dir__(): return __all__",
        "__all__ = ['f']\nif 'f' not in __all__: __all__.append('f')",
        "if input: __all__ = ['f']\nelse: __all__ = []",
        "__all__ = []\nif input: __all__ += ['f']\nelse: __all__ += ['f']",
        "__all__ = []\ntry: import x\nexcept ImportError: pass\nelse: __all__ += ['f']",
        "__all__ = ['f']\nif __name__ == '__main__': __all__ += ['g']",
        "__all__ = []\nfor _n in ('f',): __all__.append(_n)",
        "__all__ = []\nfor _n in dir(): _s = f'f{_n}'; __all__.append(_s)",
        "__all__ = ['f']\ndef _f(): import os; return [os.__all__]",
    ],
)
def test_these_forms_list_f_and_not_g(tree, listing):
    assert tree.write(F + G + listing).findings() == ["unlisted g"]


@pytest.mark.parametrize(
    "source, expected",
    [
        (F + "class C: ...", "missing-all __all__"),
        (NONE + "async def f(): ...", "unlisted f"),
        (NONE + "class C:\n  def method(self): ...", "unlisted C"),
        (NONE + "@overload\n" + F + "@overload\n" + F + F, "unlisted f"),
        (NONE + F + "f = wrap(f)", "unlisted f"),
        (NONE + "def _f(): ...\nf = _f", "unlisted f"),
        (NONE + "P = collections.namedtuple('P', 'x')", "unlisted P"),
        (NONE + "if input:\n  " + F, "unlisted f"),
        (NONE + "if TYPE_CHECKING: ...\nelse:\n  " + F, "unlisted f"),
        ("__all__ = ['x']", "undefined x"),
        ("__all__ = ['a' 'b']\na = b = 1", "undefined ab"),
        ("__all__ = ['x']\nx: int", "undefined x"),
        ("__all__ = ['x']\nx = 1\ndel x", "undefined x"),
        ("__all__ = ['x']\ndef _f(): x = 1", "undefined x"),
        ("__all__ = ['x']\nif typing.TYPE_CHECKING: from a import x", "undefined x"),
        ("__all__ = ['x']\nif '__main__' == __name__: x = 1", "undefined x"),
        ("__all__ = ['x']\ntry: pass\nexcept Exception as x: pass", "undefined x"),
        (
            "__all__ = ['x']\n# globals() is not used\nlog = getLogger(__name__)",
            "undefined x",
        ),
        ("__all__ = ['_x']\n_x = 1", "private-listed _x"),
        ("__all__ = ['x', 'x']\nx = 1", "duplicate x"),
        ("__all__ = ['x']\nif input: __all__ += ['x']\nx = 1", "duplicate x"),
        *(
            (F + G + listing, "malformed __all__")
            for listing in (
                *(
                    "__all__ = ('f')",
                    "__all__ = {'f'}",
                    "__all__ = None",
                    "__all__ = [f]",
                ),
                *(
                    "__all__ = ['f', 1]",
                    "__all__ = [b'f']",
                    "__all__ = (n for n in 'f')",
                ),
                *("__all__ = set(['f'])", "__all__ = []\n__all__ += 'fg'"),
                *(
                    "__all__ = []\n__all__.append(['f'])",
                    "__all__ = ()\n__all__.append('f')",
                ),
                *("__all__ = ()\n__all__ += ['f']", "__all__ = ['f'] + ('g',)"),
            )
        ),
    ],
)
def test_each_mistake_gives_exactly_one_finding(tree, source, expected):
    assert tree.write(source).findings() == [expected]


@pytest.mark.parametrize(
    "source",
    [
        "",
        "import os\nLIMIT = 1\ndef _f(): ...",
        NONE + "from os import getcwd\nLIMIT = 1",
        NONE + F + "del f",
        NONE + F + "f.__module__ = 'pkg'",
        NONE + "if TYPE_CHECKING:\n  " + F,
        NONE + "if __name__ == '__main__' and input:\n  " + F,
        NONE + "try: from a import f\nexcept ImportError:\n  " + F,
        "__all__ = ['__version__']\n__version__ = '1'",
        "__all__ = ['a', 'b', 'c', 'd']\na, [*b] = 1, []\nimport c.x\nwith open('') as d: ...",
        "__all__ = ['x']\nif input: x = 1",
        "__all__ = ['x']\nmatch input:\n  case [x]: ...",
        "__all__ = ['x']\nif x := 1: ...",
        "__all__ = ['x']\ndef _set():\n  global w, x\n  x = 1",
        "__all__ = ['x']\ndef __getattr__(name): ...",
        "__all__ = ['x']\nfrom os import *",
        "__all__ = ['x']\nfrom .missing import *",
        "__all__ = ['x']\nglobals().update(x=1)",
        "__all__ = ['x']\nsetattr(sys.modules[__name__], 'x', 1)",
        "__all__ = ['x']\ninstall(__name__)",
        F + "__all__ = compute()",
        F + "__all__ = [n for n in dir() if n[0] != '_']",
        F + "__getattr__, __dir__, __all__ = lazy.attach(__name__)",
        F + "import os\n__all__ = os.__all__",
        F + "_names = []\n_names.append('f')\n__all__ = _names",
        F + NONE + "fill(__all__)",
        F + NONE + "def _fill():\n  global __all__\n  __all__ = ['f']",
        F + NONE + "_alias = __all__",
        F + "globals()['__all__'] = ['f']",
        NONE + "def _export(f): __all__.append(f.__name__)\n@_export\n" + F,
        "from public import public\n@public\n" + F,
    ],
)
def test_what_is_fine_or_cannot_be_known_is_not_accused(tree, source):
    assert tree.write(source).findings() == []


IMPL = "__all__ = ['a']\ndef a(): ...\ndef b(): ...\n"


@pytest.mark.parametrize(
    "init, expected",
    [
        ("from ._impl import a", []),
        ("from ._impl import a\n__all__ = ['a', '_impl'][:1]", []),
        ("from ._impl import a\n__all__ = [a]", ["malformed __all__"]),
        ("from ._impl import *\n__all__ = ['a', 'b']", ["undefined b"]),
        (
            "from pkg._hop import *\n__all__ = ['a', 'b', 'sub', 'fast']",
            ["undefined b"],
        ),
        ("from ._ghost import *\n__all__ = ['ghost']", ["undefined ghost"]),
        ("from ._impl import *\n__all__ = _impl.__all__\n" + G, ["unlisted g"]),
        ("from ._impl import *\nfrom ._impl import __all__\n" + G, ["unlisted g"]),
        ("from ._impl import a, __all__ as _l\n__all__ = [*_l]\n" + G, ["unlisted g"]),
        (
            "import pkg._impl\n__all__ = []\n__all__.extend(pkg._impl.__all__)",
            ["undefined a"],
        ),
        (
            "from . import _impl as i\n__all__ = ['a'] + i.__all__\na = 1",
            ["duplicate a"],
        ),
        ("from ._cycle import *\n__all__ = ['x']", []),
        ("from . import _planter\n__all__ = ['planted', 'x']", ["undefined x"]),
        ("from . import _native\n__all__ = ['Native', 'x']", ["undefined x"]),
        ("from ._marks import mark\n" + NONE + "@mark\n" + G, []),
        ("from ._marks import export\n" + NONE + "@export\n" + G, ["unlisted g"]),
        (
            "from . import _native\n" + NONE + G + "class Native: ...\n"
            "for _n in dir(_native): __all__.append(_n)\n"
            "__all__ += [n for n in dir(x) if isinstance(getattr(x, n), x.dtype)]",
            ["unlisted g"],
        ),
    ],
)
def test_imports_are_followed_into_other_modules(tree, init, expected):
    files = {
        "__init__.py": init,
        "_impl.py": IMPL,
        "_hop.py": "from ._impl import *",
        "_ghost.py": "__all__ = ['ghost']",
        "_cycle.py": "from . import *",
        "_planter.py": "import pkg\npkg.planted = 1",
        "_native.pyi": "class Native: ...",
        "_marks.py": "def mark(f): sys.modules[f.__module__].__all__.append(f)\ndef export(f): ...",
        "sub/__init__.py": "",
        "fast.cpython-311-x86_64-linux-gnu.so": "",
    }
    assert (
        tree.write({f"pkg/{name}": text for name, text in files.items()}).findings()
        == expected
    )


def test_a_stub_is_checked_alone_or_with_its_module(tree):
    files = {
        "alone.pyi": "__all__ = ['x', 'y']\nx: int\nif TYPE_CHECKING:\n  " + F,
        "pair.py": "__all__ = ['g']\n" + G,
        "pair.pyi": NONE + G,
    }
    assert tree.write(files).findings() == ["undefined y", "unlisted f"]


@pytest.mark.parametrize(
    "source, expected",
    [
        (NONE + "def f(): ...  # trunkwright: ignore\n" + G, ["unlisted g"]),
        (
            NONE + "def f(\n):  # Trunkwright: Ignore[duplicate, unlisted] old\n  ...",
            [],
        ),
        (NONE + "def f(): ...  # trunkwright: ignore[duplicate]", ["unlisted f"]),
        (NONE + "def f(x='# trunkwright: ignore'): ...", ["unlisted f"]),
        ("__all__ = [\n'x',  # trunkwright: ignore[undefined]\n'y']", ["undefined y"]),
        ("# trunkwright: ignore[missing-all]\n" + F, []),
        ("def f(): ...  # trunkwright: ignore\n" + G, ["missing-all __all__"]),
    ],
)
def test_a_comment_silences_only_its_own_line_and_rules(tree, source, expected):
    assert tree.write(source).findings() == expected


@pytest.mark.parametrize(
    "content",
    [
        b"def f(:",
        b"x = '\xff'",
        b"# coding: nope",
        b"\0",
        b"(" * 9999,
        b"-" * 99999 + b"1",
        b"#" * 2**25,
    ],
    ids=lambda content: repr(content[:9]),
)
def test_a_file_that_does_not_parse_is_one_finding_and_the_rest_go_on(tree, content):
    tree.write(
        {"bad.py": content, "good.py": "from bad import *\n__all__ = ['x']\n" + F}
    )
    assert tree.findings() == ["syntax-error", "unlisted f"]


def test_long_chains_of_imports_and_branches_do_not_overflow(tree):
    chain = {f"pkg/m{i}.py": f"from .m{i + 1} import *\n{NONE}{F}" for i in range(400)}
    branches = "if input: ...\n" + "elif input: x = 1\n" * 500 + "__all__ = ['x']"
    assert (
        tree.write(chain | {"pkg/wide.py": branches}).findings() == ["unlisted f"] * 400
    )


def test_nothing_is_imported(tree):
    tree.write("open('ran', 'w')\n" + F).run("--fix")
    assert not (tree.root / "ran").exists()


@pytest.mark.parametrize(
    "source, is_fault",
    [
        ("__all__ += ['f']", True),
        ("__all__.append('f')", True),
        ("__all__ = __all__ + ['f']", True),
        ("if input:\n  __all__.extend(['f'])", True),
        ("try:\n  __all__ += ['f']\nexcept NameError:\n  __all__ = ['f']", False),
        ("from os import __all__\n__all__ += ['f']", False),
        ("globals()['__all__'] = []\n__all__ += ['f']", False),
    ],
)
def test_adding_to_an_all_that_does_not_exist(tree, source, is_fault):
    found = tree.write(f"def f(): ...\n{source}").findings()
    assert found == ["malformed __all__"] * is_fault
