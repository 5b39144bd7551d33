"""Which files are checked, and under which names."""

import pytest

F = "def f(): ...\n"
TABLE = "[tool.trunkwright.api]\n"


def modules(tree, *arguments):
    return sorted(finding["module"] for finding in tree.json(*arguments))


@pytest.mark.parametrize(
    "paths, expected",
    [
        ("one.py", "one"),
        (
            "src/pkg/__init__.py src/pkg/data/mod.py src/lone.py",
            "lone pkg pkg.data.mod",
        ),
        ("src/company/tool/__init__.py", "company.tool"),
        ("company/tool/mod.py", "company.tool.mod"),
        ("pyproject.toml company/tool/__init__.py", "company.tool"),
        ("services/web/app/__init__.py", "app"),
        (
            "a/setup.py a/one/__init__.py b/pyproject.toml b/src/two/mod.py",
            "one two.mod",
        ),
        ("pkg/__init__.py pkg/_a.py pkg/_b/c.py pkg/__main__.py _top/d.py", "pkg"),
        (
            "pkg/__init__.py pkg/test/client.py pkg/tests/util.py pkg/conftest.py",
            "pkg pkg.test.client",
        ),
        (
            "tests/util.py docs/conf.py setup.py build/lib/a.py my-script.py .tox/a.py",
            "",
        ),
        ("env/pyvenv.cfg env/a.py node_modules/a.py", ""),
    ],
)
def test_public_modules_are_found_and_named_in_each_layout(tree, paths, expected):
    tree.write({path: F if path.endswith(".py") else "" for path in paths.split()})
    assert modules(tree) == expected.split()


def test_the_build_configuration_names_a_root(tree):
    hatch = "[tool.hatch.build.targets.wheel]\npackages = ['code/pkg']"
    assert modules(
        tree.write({"pyproject.toml": hatch, "code/pkg/__init__.py": F})
    ) == ["pkg"]


def test_a_named_path_is_checked_wherever_the_command_runs(tree, monkeypatch):
    tree.write({"tests/util.py": F, "src/pkg/__init__.py": "", "src/pkg/a.py": F})
    assert modules(tree, "tests") == modules(tree, "tests/util.py") == ["tests.util"]
    monkeypatch.chdir("src/pkg")
    assert [(f["path"], f["module"]) for f in tree.json(".", "a.py")] == [
        ("a.py", "pkg.a")
    ]


def test_modules_are_named_outside_git_too(tree):
    (tree.root / ".git").rename(tree.root / ".hidden")
    tree.write({"space/inner/mod.py": F, "pkg/__init__.py": F})
    assert modules(tree, "space", "pkg") == ["pkg", "space.inner.mod"]


def test_each_key_of_the_config_takes_effect(tree):
    config = """version = 1
        paths = ["code"]
        roots = ["code", "other"]
        exclude = ["**/vendor"]
        ignore = ["duplicate"]
        baseline = "lint/api.json"
        allowlist = "allow.json"
    """
    files = {
        "pyproject.toml": f"\ufeff{TABLE}{config}".replace("\n", "\r\n"),
        "code/ns/mod.py": "from sister import *\n__all__ = ['f', 'f', 'x']",
        "code/ns/vendor/old.py": F,
        "other/sister.py": F,
    }
    assert [(f["module"], f["name"]) for f in tree.write(files).json()] == [
        ("ns.mod", "x")
    ]
    tree.run("--baseline")
    assert (tree.root / "lint/api.json").exists()


def test_each_project_in_a_repository_has_its_own_config(tree):
    tree.write(
        {
            "a/pyproject.toml": TABLE + "ignore = ['missing-all']",
            "a/one.py": F,
            "two.py": F,
        }
    )
    assert modules(tree) == ["two"]


@pytest.mark.parametrize(
    "config, arguments, message",
    [
        ("exclud = []", "", "`exclud` is unknown"),
        ("exclude = 'a'", "", "list of strings"),
        ("exclude = ['[a]']", "", "not supported"),
        ("ignore = ['nope']", "", "the rules are"),
        ("version = 2", "", "later Trunkwright"),
        ("paths = [", "", "not valid TOML"),
        ("paths = ['gone']", "", "does not exist"),
        ("", "nowhere", "does not exist"),
        ("", "pyproject.toml", "neither a folder"),
        ("", "@nowhere", "cannot read the paths"),
        ("", "--fix --runtime", "cannot be used together"),
        ("", "--black", "goes with"),
        ("", "--runtime --allowlist pyproject.toml", "allowlist"),
        ("", "--since nope", "not a commit"),
        ("", "--since=--all", "not a commit"),
    ],
)
def test_wrong_usage_exits_with_2_and_says_why(tree, config, arguments, message):
    tree.write({"pyproject.toml": TABLE + config}).run(*arguments.split())
    assert tree.status == 2 and message in tree.err


def test_a_run_that_checks_nothing_says_so(tree):
    assert tree.findings() == [] and "nothing was checked" in tree.err


def test_a_broken_pyproject_of_a_template_stops_nothing(tree):
    tree.write({"template/pyproject.toml": "{{ name }}", "template/one.py": F})
    assert modules(tree) == ["one"]
