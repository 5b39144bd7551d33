"""The syntax of Python 3.12 to 3.15 is read, whichever Python runs the check."""

import pytest

NEWER = [
    "type _Rows[T = int] = list[T]",
    "def _f[T: (int, str), *Ts, **P](a: T): ...",
    "class _C[\n    T,\n](list[T]):\n    def m[U](self): ...",
    """_a = f"{_b["k"]} {"\\n".join(_c)!r:>{_d["w"]}}" """,
    '_a = f"{\n    1  # one\n}"',
    '_a = t"{1} é" rt"\\d{2}"',
    "try: ...\nexcept KeyError, OSError: ...",
    "lazy import os\nlazy from json import loads as _loads",
    "_a = [*x for x in ()], {**x for x in ()}",
]


@pytest.mark.parametrize("newer", NEWER, ids=range(len(NEWER)))
def test_findings_and_breaks_below_it_keep_their_lines(tree, newer):
    line = newer.count("\n") + 3
    tree.write(f"__all__ = []\n{newer}\ndef read(path): ...\n")
    assert [(f["name"], f["line"]) for f in tree.json()] == [("read", line)]
    tree.run("--fix")
    assert tree.status == 0 and newer in tree.read().decode()
    tree.commit()
    tree.write({"pkg/mod.py": tree.read().replace(b"(path)", b"(file)")})
    (found,) = tree.json("--since=HEAD", "--signatures")
    assert (found["rule"], found["line"]) == ("parameter-renamed", line)


@pytest.mark.parametrize(
    "broken", ["def f[](): ...", "type X[T] =", 'f"{1 +}"', 'f"{"a"', "def f():\n  1 +"]
)
def test_a_real_error_beside_it_is_reported(tree, broken):
    assert tree.write(f"{NEWER[0]}\n{broken}\n").findings() == ["syntax-error"]


@pytest.mark.parametrize("broken", [b"def read(:", b"def read(a):\n  1 +", b"'\xff'"])
def test_a_private_file_that_cannot_be_read_fails_the_comparison(tree, broken):
    face = "from ._impl import read\n__all__ = ['read']\n"
    tree.write({"pkg/__init__.py": face, "pkg/_impl.py": "def read(a): ..."}).commit()
    tree.write({"pkg/_impl.py": broken})
    assert tree.findings("--since=HEAD", "--signatures") == ["syntax-error"]
    tree.commit()
    tree.write({"pkg/_impl.py": "def read(a): ..."})
    if b"1 +" not in broken:
        assert "not-compared" in tree.run("--since=HEAD", "--signatures")
        assert tree.status == 0
