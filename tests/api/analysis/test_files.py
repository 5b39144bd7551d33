"""Which files are the project's."""

from tests.support.programs import git, write

UNLISTED = "def f(): ...\n"


def test_the_fix_leaves_ignored_files_and_other_repositories(tree):
    others = ("pkg/wire_pb2.py", "pkg/made/a.py", "pkg/linked/a.py", "pkg/cloned/a.py")
    tree.write(dict.fromkeys((*others, "pkg/new.py", "pkg/kept_pb2.py"), UNLISTED))
    tree.write({"pkg/__init__.py": "", ".gitignore": "*_pb2.py\n"})
    write(tree.root, {".git/info/exclude": "made/\n"})
    for name in ("linked", "cloned"):
        git(inner := tree.root / "pkg" / name, "init", "--quiet")
        git(inner, "add", "--all")
        git(inner, "commit", "--quiet", "--message", "Start")
    git(tree.root, "add", "--force", "pkg/linked", "pkg/kept_pb2.py")
    tree.run("--fix")
    assert tree.status == 0 and {tree.read(p).decode() for p in others} == {UNLISTED}
    assert all(b"__all__" in tree.read(p) for p in ("pkg/new.py", "pkg/kept_pb2.py"))


def test_an_ignored_file_still_provides_its_names(tree):
    face = "from .wire_pb2 import *\n__all__ = ['f', 'g']\n"
    tree.write(
        {"pkg/__init__.py": face, "pkg/wire_pb2.py": UNLISTED, ".gitignore": "*_pb2.py"}
    )
    assert tree.findings() == ["undefined g"]
