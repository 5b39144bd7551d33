"""The packages that `init` finds in a repository's manifests."""

import json

import pytest

from tests.support.programs import write
from trunkwright.adopt._propose_packages import proposed_packages
from trunkwright.bot.features import FEATURES
from trunkwright.settings import affected_packages


def python(name, *needed, more=""):
    return f'[project]\nname = "{name}"\ndependencies = {list(needed)}\n{more}'


def npm(name, **keys):
    return json.dumps({"name": name, **keys})


def crate(name, more=""):
    return f'[package]\nname = "{name}"\n{more}'


@pytest.fixture
def propose(checkout):
    """The proposal, as the config's reader takes it."""

    def run(files):
        write(checkout, files)
        config, problems = FEATURES.read_config(proposed_packages(checkout).encode())
        assert problems == []
        return config

    return run


def graph(config):
    return {package.name: list(package.depends_on) for package in config.packages}


def affected(config, path):
    return affected_packages(config.packages, config.affects_all_packages, [path])


def test_python_packages_depend_on_each_other_by_their_names_on_pypi(propose, checkout):
    propose(
        {
            "pyproject.toml": python("all", more="[tool.uv.workspace]"),
            "uv.lock": "",
            "libs/core/pyproject.toml": python("Shop_Core", "requests"),
            "web/pyproject.toml": python("web", "shop.core[fast] >=1; os_name=='nt'"),
        }
    )
    assert proposed_packages(checkout) == (
        "packages:\n"
        "  shop-core: {paths: [libs/core]}\n"
        "  web: {paths: [web], depends_on: [shop-core]}\n"
        "affects_all_packages: [pyproject.toml, uv.lock]\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        python("web", more="[project.optional-dependencies]\nall = ['core', 'web[x]']"),
        python(
            "web", more="[dependency-groups]\ndev = [{include-group = 'a'}, 'core']"
        ),
        python("web", more="[build-system]\nrequires = ['core']"),
        "[tool.poetry]\nname = 'web'\n[tool.poetry.group.a.dependencies]\ncore = '*'",
        "\ufeff" + python("web", "core").replace("\n", "\r\n"),
    ],
    ids=["an extra", "a group", "the build", "Poetry", "BOM and CRLF"],
)
def test_each_kind_of_python_dependency_counts(propose, text):
    config = propose({"a/pyproject.toml": python("core"), "b/pyproject.toml": text})
    assert graph(config) == {"core": [], "web": ["core"]}


GLOBS = ["packages/*", "./app/", "!packages/old"]


@pytest.mark.parametrize(
    "top",
    [
        {"package.json": npm("all", workspaces=GLOBS)},
        {"package.json": npm("all", workspaces={"packages": GLOBS})},
        {"pnpm-workspace.yaml": f"packages: {GLOBS}"},
    ],
    ids=["npm", "Yarn", "pnpm"],
)
def test_a_javascript_workspace_gives_its_members(propose, top):
    config = propose(
        {
            **top,
            "packages/core/package.json": npm("@shop/core"),
            "packages/ui/package.json": npm("ui", peerDependencies={"@shop/core": "1"}),
            "packages/old/package.json": npm("old"),
            "site/package.json": npm("site"),
            "app/package.json": npm("app", dependencies={"x": "file:../packages/ui"}),
        }
    )
    assert graph(config) == {"@shop/core": [], "ui": ["@shop/core"], "app": ["ui"]}
    assert config.affects_all_packages == tuple(top)


def test_a_cargo_workspace_gives_its_members_and_the_crates_that_they_need(propose):
    config = propose(
        {
            "Cargo.toml": "[workspace]\nmembers = ['crates/*']\nexclude = ['crates/x']\n"
            "[workspace.dependencies]\nbase = {path = 'base', package = 'core'}",
            "base/Cargo.toml": crate("core"),
            "crates/x/Cargo.toml": crate("x"),
            "crates/web/Cargo.toml": crate(
                "web", "[dependencies]\nbase.workspace=true"
            ),
            "crates/cli/Cargo.toml": crate(
                "cli", "[target.'cfg(unix)'.dev-dependencies]\nweb = {path = '../web'}"
            ),
        }
    )
    assert graph(config) == {"core": [], "web": ["core"], "cli": ["web"]}


def test_a_change_in_a_cycle_affects_all_of_it_and_no_more(propose):
    needs = {"a": ["b"], "b": ["a", "base"], "base": [], "top": ["b"]}
    config = propose({f"{n}/pyproject.toml": python(n, *d) for n, d in needs.items()})
    assert affected(config, "a/x") == affected(config, "b/x") == ["a", "b", "top"]
    assert affected(config, "base/x") == ["a", "b", "base", "top"]
    assert affected(config, "top/x") == ["top"]


def test_a_package_at_the_top_leaves_out_the_others_folders(propose):
    config = propose(
        {"pyproject.toml": python("core"), "web/pyproject.toml": python("web", "core")}
    )
    assert affected(config, "web/a.py") == ["web"]
    assert affected(config, "src/a.py") == ["core", "web"]


def test_odd_and_repeated_names_still_give_a_config_that_works(propose):
    names = {"a [1]": "twin", "-b": "Twin", "c": "no", "d": "$(x) y"}
    files = {f"{folder}/package.json": npm(name) for folder, name in names.items()}
    config = propose({"package.json": npm("all", workspaces=["*"]), **files})
    found = [affected(config, f"{folder}/x") for folder in names]
    assert found == [["a-1"], ["b"], ["no"], ["x-y"]]


@pytest.mark.parametrize(
    "path, text",
    [
        ("tests/data/b/pyproject.toml", python("b")),
        ("ignored/pyproject.toml", python("b")),
        ("b/pyproject.toml", "[tool.black]"),
        ("b/pyproject.toml", "[project"),
        ("b/pyproject.toml", "project = 1"),
        ("package.json", "[" * 100_000),
    ],
    ids=["test data", "ignored", "no project", "broken", "wrong type", "too deep"],
)
def test_one_package_beside_something_else_is_no_monorepo(checkout, path, text):
    files = {".gitignore": "ignored", "a/pyproject.toml": python("a"), path: text}
    write(checkout, files)
    assert proposed_packages(checkout) == ""
