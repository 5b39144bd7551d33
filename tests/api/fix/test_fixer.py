import random

import pytest

F = "def f(): ...\n"
AZ = "a = z = 1\n"


def is_insertion(before, after):
    remaining = iter(after)
    return all(byte in remaining for byte in before)


def fix(tree, name="pkg/mod.py"):
    before = tree.read(name)
    left = tree.findings("--fix")
    after = tree.read(name)
    assert is_insertion(before, after)
    assert (
        tree.findings("--fix") == tree.findings() == left and tree.read(name) == after
    )
    return after


@pytest.mark.parametrize(
    "before, after",
    [
        ("[]", "['f']"),
        ("()", "('f',)"),
        ("'a',", "'a', 'f',"),
        ("['a', 'z']  # sorted", "['a', 'f', 'z']  # sorted"),
        ('("z", "a")', '("z", "a", "f")'),
        ('[\n    "a",  # one\n]', '[\n    "a",  # one\n    "f",\n]'),
        ('[\n\t"a"  # no, comma\n]', '[\n\t"a",  # no, comma\n\t"f",\n]'),
        ('[\n  "a",\n  # last\n  "z",\n]', '[\n  "a",\n  "f",\n  # last\n  "z",\n]'),
        ('["z",\n  "a"]', '["z",\n  "a", "f"]'),
        ('["a"] if input else ["z"]', '["a", "f"] if input else ["f", "z"]'),
        ('"a z".split()', '"a z".split()\n__all__ = [*__all__, "f"]'),
        ('[("a")]', '[("a")]\n__all__ = [*__all__, "f"]'),
        ("[]\nif input: __all__ += ['a']", "['f']\nif input: __all__ += ['a']"),
    ],
)
def test_a_name_is_added_in_the_lists_own_style(tree, before, after):
    tree.write(f"é = 'é'; __all__ = {before}\n{AZ}{F}")
    assert fix(tree).decode() == f"é = 'é'; __all__ = {after}\n{AZ}{F}"


@pytest.mark.parametrize(
    "before, after",
    [
        (F, f'__all__ = ["f"]\n\n\n{F}'),
        (
            f"#!/bin/x\n# About f\n@id\n{F}",
            f'#!/bin/x\n__all__ = ["f"]\n\n\n# About f\n@id\n{F}',
        ),
        (f'"""Doc."""\n\n\n{F}', f'"""Doc."""\n\n__all__ = ["f"]\n\n\n{F}'),
        (
            f"from __future__ import annotations\nimport os  # why\n\nT = TypeVar('T')\nN = 1\n{F}",
            "from __future__ import annotations\nimport os  # why\n\n"
            f"__all__ = ['N', 'f']\n\nT = TypeVar('T')\nN = 1\n{F}",
        ),
    ],
)
def test_all_is_created_below_the_docstring_and_the_imports(tree, before, after):
    assert fix(tree.write(before)).decode() == after


def test_a_new_all_keeps_a_packages_re_exports(tree):
    init = (
        "import os\nfrom os import sep\nfrom ._impl import a\nfrom . import sub\n" + F
    )
    tree.write({"pkg/__init__.py": init, "pkg/_impl.py": AZ, "pkg/sub.py": ""})
    assert b'__all__ = ["a", "f", "sub"]' in fix(tree, "pkg/__init__.py")


@pytest.mark.long(keep=6)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
@pytest.mark.parametrize("listing", ["", "__all__ = [\n    'é',\n]\n"])
def test_encoding_bom_and_line_ends_stay(tree, newline, encoding, listing):
    cookie = "# coding: latin-1\n" if encoding == "latin-1" else ""
    text = f"{cookie}import os\n\x0c\n{listing}é = 'ü'\ndef ü(): ..."
    after = fix(tree.write(text.replace("\n", newline).encode(encoding)))
    assert tree.status == 0 and after.startswith(b"\xef\xbb\xbf") == (
        encoding == "utf-8-sig"
    )
    assert not {"\r", "\n"} & set(after.decode(encoding).replace(newline, ""))
    assert tree.python("import pkg.mod as m; print(ascii(m.__all__))") == ascii(
        ["é", "ü"]
    )


@pytest.mark.parametrize(
    "source",
    [
        "if not input:\n  " + F,
        "try:\n  import nope\n  " + F + "except ImportError: pass",
        "with suppress(ImportError):\n  import nope\n  " + F,
        "for _ in ():\n  " + F,
        F + "if input: del f",
        F + "del globals()['f']",
        F + "def _drop():\n  global f\n  del f\n_drop()",
    ],
)
@pytest.mark.parametrize("listing", ["", "__all__ = []\n"])
def test_a_name_that_might_not_exist_is_never_listed(tree, listing, source):
    assert fix(tree.write(listing + source)).decode() == listing + source
    assert "might not exist" in tree.run("--fix") and tree.status == 1


@pytest.mark.parametrize(
    "other", ["else:\n  " + F, "else: f = None", "else: raise ImportError"]
)
def test_a_name_that_every_branch_gives_is_listed(tree, other):
    assert b'["f"]' in fix(tree.write(f"__all__ = []\nif input:\n  {F}{other}"))


@pytest.mark.parametrize(
    "files, check",
    [
        (
            {
                "a.py": f"import os, re, sys\n{F}",
                "_b.py": "from .a import *\nimport re\nX = os.sep, re",
            },
            "import pkg._b, pkg.a; assert pkg.a.__all__ == ['f', 'os']",
        ),
        (
            {
                "a.py": f"from os import sep\n{F}",
                "__init__.py": "from .a import *",
                "_b.py": "from . import sep",
            },
            "import pkg._b",
        ),
        (
            {"a.py": f"from os import *\n{F}", "_b.py": "from .a import *\nsep"},
            "import pkg._b",
        ),
        (
            {"a.py": f"if input: x = 1\n{F}", "_b.py": "from .a import *\nx"},
            "import pkg._b",
        ),
        (
            {
                "a.py": f"{F}from . import _b\ndef g(): ...",
                "_b.py": "from .a import *\nf()",
            },
            "import pkg.a; assert pkg.a.__all__",
        ),
        (
            {
                "a.py": f"__all__ = []\nfrom . import _b\n{F}",
                "_b.py": "from .a import *",
            },
            "import pkg.a",
        ),
        (
            {
                "a.py": f"__all__ = []\n{F}",
                "_b.py": "f = 1\nfrom .a import *\nassert f == 1",
            },
            "import pkg._b",
        ),
        (
            {
                "a.py": "__all__ = []\ndef min(): ...",
                "_b.py": "from .a import *\nmin(1, 2)",
            },
            "import pkg._b",
        ),
        (
            {
                "a.py": f"__all__ = []\n{F}",
                "__init__.py": "from . import a\n__all__ = [*a.__all__]",
            },
            "from pkg import *",
        ),
        (
            {"a.py": f"import os\n__all__ = []\n{F}for _n in __all__: getattr(os, _n)"},
            "import pkg.a",
        ),
        (
            {"_a.py": "__all__ = []", "b.py": f"from ._a import __all__\n{F}"},
            "from pkg.b import *; f; from pkg._a import *",
        ),
        (
            {
                "a.py": f"__all__ = []\n{F}",
                "__init__.py": "from .a import *\n__all__ = [*a.__all__]",
            },
            "from pkg import *; f",
        ),
    ],
)
def test_a_fix_breaks_no_other_module(tree, files, check):
    tree.write(
        {f"pkg/{name}": text for name, text in ({"__init__.py": ""} | files).items()}
    )
    tree.run("--fix")
    tree.python(check)


def test_a_test_that_star_imports_from_another_root_keeps_its_names(tree):
    tree.write(
        {"src/one.py": f"import os\n{F}", "tests/test_one.py": "from one import *\nos"}
    )
    assert b'["f", "os"]' in fix(tree, "src/one.py")


def test_the_mode_and_a_link_stay(tree):
    file, link = tree.write(F).root / "pkg/mod.py", tree.root / "link.py"
    file.chmod(0o750)
    link.symlink_to(file)
    tree.run("--fix", "link.py")
    assert (
        b"__all__" in tree.read()
        and link.is_symlink()
        and file.stat().st_mode & 0o777 == 0o750
    )


def test_a_failed_write_leaves_the_file_whole(tree, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    tree.write(F).run("--fix")
    assert "No space left" in tree.err and tree.read().decode() == F
    assert len(list((tree.root / "pkg").iterdir())) == 2


def random_block(rng, depth):
    def inner():
        return [f"    {line}" for line in random_block(rng, depth + 1)]

    lines = []
    for _ in range(rng.randint(1, 3)):
        name, flag = rng.choice("abcd"), f"FLAGS[{rng.randrange(2)}]"
        choice = rng.randrange(5 if depth > 1 else 8)
        if choice < 5:
            simple = [
                f"def {name}(): ...",
                f"class {name}: ...",
                f"{name} = 1",
                f"del {name}",
            ]
            lines.append([*simple, f"__all__ += ['{name}']"][choice])
        elif choice == 5:
            lines += [f"if {flag}:", *inner(), "else:", *inner()]
        elif choice == 6:
            lines += [f"for _ in range({flag} * 2):", *inner()]
        else:
            lines += [
                "try:",
                *inner(),
                f"    1 / {flag}",
                *inner(),
                "except Exception:",
                *inner(),
            ]
    return lines


def outcomes(source):
    for flags in ((0, 0), (0, 1), (1, 0), (1, 1)):
        namespace = {"FLAGS": flags}
        try:
            exec(source, namespace)
        except NameError:
            continue
        yield namespace


def test_findings_and_fixes_agree_with_python_on_random_modules(tree):
    rng = random.Random(3)
    sources = {
        f"m{i}": "\n".join(["__all__ = []", *random_block(rng, 0)]) for i in range(280)
    }
    findings = tree.write({f"{name}.py": text for name, text in sources.items()}).json()
    assert {"unlisted", "undefined"} <= {finding["rule"] for finding in findings}
    for finding in findings:
        for namespace in outcomes(sources[finding["module"]]):
            if finding["rule"] == "unlisted":
                assert finding["name"] not in namespace["__all__"], sources[
                    finding["module"]
                ]
            elif finding["rule"] == "undefined":
                assert finding["name"] not in namespace, sources[finding["module"]]
    tree.run("--fix")
    assert tree.err.count("fixed") > 50
    for name, source in sources.items():
        for old, new in zip(
            outcomes(source), outcomes(tree.read(f"{name}.py")), strict=True
        ):
            assert set(new["__all__"]) - set(old["__all__"]) <= set(new), source


@pytest.mark.parametrize("gap", ["", "  ", "\t", " \\\n    "])
def test_a_star_import_counts_however_it_is_spaced(tree, gap):
    tree.write({"one.py": f"import os\n{F}", "_two.py": f"from one import{gap}*\nos"})
    assert b'["f", "os"]' in fix(tree, "one.py")


@pytest.mark.parametrize(
    "source",
    [
        "MYPY = False\nif not MYPY:\n  kept = 1\n",
        "if input:\n  kept = 1\n",
        "try:\n  kept = 1\nexcept ImportError: pass\n",
        "globals()['kept'] = 1\n",
        "def _set():\n  global kept\n  kept = 1\n_set()\n",
        "print(kept := 1)\n",
        "from math import *\nkept = pi\n",
    ],
)
def test_a_star_import_from_outside_the_project_keeps_its_names(tree, source):
    tree.write(source + F).run("--fix")
    assert tree.python("from pkg.mod import *; print(kept > 0)").endswith("True")


@pytest.mark.parametrize(
    "source, quote",
    [
        ("a = 'x'", "'"),
        ('"""Doc."""\na = \'x\', "it\'s"  # "y" "z"', "'"),
        ('a = \'x\', "y", "z"', '"'),
        ("a = 1", '"'),
    ],
)
def test_a_new_all_has_the_quotes_that_the_file_prefers(tree, source, quote):
    assert f"__all__ = [{quote}a{quote}, " in fix(tree.write(f"{source}\n{F}")).decode()
