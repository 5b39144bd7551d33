"""The version is set where the build reads it, as the build tools themselves confirm."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import uv

from tests.support.programs import write
from trunkwright._errors import TrunkwrightError
from trunkwright.notes._settings import Settings
from trunkwright.notes.version_files import VersionFiles, _pins
from trunkwright.notes.versions._version import version_of

CONFIG = ".github/trunkwright.yml"
TWO = {CONFIG: "packages: {core: {paths: [core]}, web: {paths: [web]}}"}
HATCH, FLIT = "hatchling.build", "flit_core.buildapi"
SETUPTOOLS, POETRY = "setuptools.build_meta", "poetry.core.masonry.api"
STATIC = '[project]\nname = "shop"\ndescription = "A"\nversion = "1.3.0"\n'
DYNAMIC = STATIC.replace('version = "1.3.0"', 'dynamic = ["version"]')
INIT, ASSIGNED = "shop/__init__.py", "__version__ = '1.3.0'\n"
BUILDS = {
    "static": (HATCH, STATIC, {}),
    "poetry": (POETRY, "[tool.poetry]\nname = 'shop'\nversion = '1.3.0'\n", {}),
    "hatch": (
        HATCH,
        f'{DYNAMIC}[tool.hatch.version]\npath = "{INIT}"\n',
        {INIT: ASSIGNED},
    ),
    "hatch pattern": (
        HATCH,
        f"{DYNAMIC}[tool.hatch.version]\npath = 'V'\npattern = 'is (?P<version>.+)'\n",
        {"V": "not 1.3.0\nis 1.3.0\n"},
    ),
    "flit": (
        FLIT,
        DYNAMIC,
        {
            INIT: "from ._v import V as __version__\n",
            "shop/_v.py": "V: str = '1.3.0'\n",
        },
    ),
    "attr": (
        SETUPTOOLS,
        f'{DYNAMIC}[tool.setuptools.dynamic]\nversion.attr = "shop.__version__"\n',
        {INIT: ASSIGNED},
    ),
    "file": (
        SETUPTOOLS,
        f'{DYNAMIC}[tool.setuptools.dynamic]\nversion.file = ["V"]\n',
        {"V": "1.3.0\r\n"},
    ),
    "setup.cfg": (
        SETUPTOOLS,
        "",
        {"setup.cfg": "[metadata]\nname = shop\nversion = 1.3.0\n"},
    ),
    "setup.py": (
        SETUPTOOLS,
        "",
        {
            "setup.py": "import setuptools\nsetuptools.setup(name='shop', version='1.3.0')\n"
        },
    ),
}


def tool(*command):
    if not shutil.which(command[0]) and (
        command[0] == "cargo" or not os.environ.get("CI")
    ):
        pytest.skip(f"it needs {command[0]}")
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def bump(history):
    def run(files, version="2.0.0", name=None):
        """Commits the files and sets the version. Returns what was edited, and what was left."""
        write(history.directory, files)
        head, settings = history.commit("Set up"), Settings()
        package = settings.package(name) if name else settings.only_package()
        edited, left = VersionFiles(head, package).set_version(
            version_of(version), version_of("1.3.0"), settings.folders
        )
        for path, content in edited.items():
            (history.directory / path).write_bytes(content)
        return {path: content.decode() for path, content in edited.items()}, left

    return run


@pytest.mark.long(keep=2)
@pytest.mark.parametrize("name", BUILDS)
def test_the_wheel_has_the_new_version(bump, name):
    backend, manifest, files = BUILDS[name]
    system = f'[build-system]\nrequires = []\nbuild-backend = "{backend}"\n'
    edited, left = bump({"pyproject.toml": system + manifest, INIT: ""} | files)
    assert len(edited) == 1 and not left
    built = tool(
        sys.executable, "-c", f"import {backend} as b; print(b.build_wheel('.'))"
    )
    assert built.split()[-1].startswith("shop-2.0.0-")


@pytest.mark.parametrize("version", ["2.0.0", "2.0.0-rc.1"])
def test_uv_finds_its_workspaces_lock_in_step(history, bump, version):
    lock = (
        uv.find_uv_bin(),
        "lock",
        "--offline",
        "--no-cache",
        "--python",
        sys.executable,
    )
    member = '[project]\nname = "{}"\nversion = "1.3.0"\nrequires-python = ">=3.11"\n'
    pin = 'dependencies = ["My_Core>=1.3,<2"]\n[tool.uv.sources]\nmy-core = {workspace = true}\n'
    files = {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["core", "app"]\n',
        "core/pyproject.toml": member.format("my-core"),
        "app/pyproject.toml": member.format("app") + pin,
    }
    write(history.directory, files), tool(*lock)
    edited, left = bump(TWO, version, "core")
    assert f'"My_Core>={version},<3"' in edited["app/pyproject.toml"] and not left
    assert 'name = "app"\nversion = "1.3.0"' in edited["uv.lock"]
    tool(*lock, "--check")


def test_npm_installs_from_its_workspaces_lock(history, bump):
    options = (
        "--offline",
        "--no-audit",
        "--no-fund",
        "--no-update-notifier",
        "--cache=.git/npm",
    )
    manifests = {
        "package.json": {"name": "all", "workspaces": ["core", "apps/*"]},
        "core/package.json": {"name": "@x/core", "version": "1.3.0"},
        "apps/a/package.json": {
            "name": "a",
            "version": "1.3.0",
            "dependencies": {"@x/core": "^1.2.0"},
        },
    }
    write(
        history.directory, {path: json.dumps(said) for path, said in manifests.items()}
    )
    tool("npm", "install", "--package-lock-only", *options)
    edited, left = bump(TWO, name="core")
    entries = json.loads(edited["package-lock.json"])["packages"]
    assert (entries["core"]["version"], entries["apps/a"]["version"]) == (
        "2.0.0",
        "1.3.0",
    )
    assert not left
    tool("npm", "ci", *options)


@pytest.mark.parametrize("is_shared", [False, True])
def test_cargo_finds_its_lock_in_step(history, bump, is_shared):
    own = "version.workspace = true" if is_shared else 'version = "1.3.0"'
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["core", "web"]\n[workspace.package]\nversion = "1.3.0"\n',
        "core/Cargo.toml": f'[package]\nname = "base"\n{own}\n',
        "web/Cargo.toml": f'[package]\nname = "web"\n{own}\n[dependencies]\nb = {{ package = "base", path = "../core", version = "1.3" }}\n',
        "core/src/lib.rs": "",
        "web/src/lib.rs": "",
    }
    write(history.directory, files), tool("cargo", "generate-lockfile", "--offline")
    bump({}) if is_shared else bump(TWO, name="core")
    found = json.loads(tool("cargo", "metadata", "--locked", "--offline"))["packages"]
    assert [p["version"] for p in found] == ["2.0.0", "2.0.0" if is_shared else "1.3.0"]


@pytest.mark.parametrize(
    "dialect, pin, new, wanted",
    [
        (_pins.PYTHON, "==1.3.0", "1.3.1", "==1.3.1"),
        (_pins.PYTHON, "==1.3", "1.3.1", "==1.3.1"),
        (_pins.PYTHON, "==1.3.*", "1.4.0", "==1.4.*"),
        (_pins.PYTHON, "~=1.3", "1.4.0", "~=1.3"),
        (_pins.PYTHON, "~=1.3", "2.0.0", "~=2.0"),
        (_pins.PYTHON, "~=1.3.0", "1.4.0", "~=1.4.0"),
        (_pins.PYTHON, ">=1", "2.0.0", ">=1"),
        (_pins.PYTHON, ">=1, <2", "2.0.0rc1", ">=2.0.0rc1,<3"),
        (_pins.PYTHON, "^1.2", "2.0.0", "^2.0.0"),
        (_pins.PYTHON, "==1.2.0", "1.3.1", "==1.2.0"),
        (_pins.NPM, "~1.3.0", "1.4.0", "~1.4.0"),
        (_pins.NPM, "1.x", "2.0.0", "2.x"),
        (_pins.NPM, "^1.0.0 || ^2.0.0", "2.0.0", "^1.0.0 || ^2.0.0"),
        (_pins.NPM, "1.0.0 - 1.3.0", "1.3.1", ">=1.3.1 <2"),
        (_pins.NPM, "^1.3.0", "1.4.0-rc.1", "^1.4.0-rc.1"),
        (_pins.CARGO, "1.3.0", "1.4.0", "1.3.0"),
        (_pins.CARGO, "=1.3.0", "1.4.0", "=1.4.0"),
    ],
)
def test_only_a_pin_that_would_break_is_changed(dialect, pin, new, wanted):
    assert _pins.repinned(pin, version_of("1.3.0"), version_of(new), dialect) == wanted


@pytest.mark.parametrize(
    "path, text",
    [
        (
            "pyproject.toml",
            "\ufeff[tool.x]\r\nversion = '1.3.0'\r\n[project]\r\nversion  =  '{}' # é\r\n",
        ),
        (
            "package.json",
            '\ufeff{{"a": ["version", {{"version": "1.3.0"}}],\r\n\t"version" : "{}"}}',
        ),
    ],
)
def test_no_other_byte_changes(bump, path, text):
    assert bump({path: text.format("1.3.0")})[0] == {path: text.format("2.0.0")}


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": f'{DYNAMIC}[build-system]\nrequires = ["hatch-vcs"]\n'},
        {"package.json": '{"version": "0.0.0-development"}'},
        {"go.mod": "module shop\n"},
    ],
)
def test_a_version_from_tags_needs_nothing(bump, files):
    assert bump(files) == ({}, {})


@pytest.mark.parametrize(
    "path, files",
    [
        ("pom.xml", {"pom.xml": "<version>1.4-SNAPSHOT</version>"}),
        (
            "src/v.h",
            {"src/v.h": '#define VERSION "1.3.0"\n', "tests/v.h": "VERSION 1.3.0"},
        ),
        ("pyproject.toml", {"pyproject.toml": DYNAMIC}),
        (INIT, {"pyproject.toml": BUILDS["hatch"][1], INIT: "VERSION = (1, 3)\n"}),
    ],
)
def test_a_file_that_cannot_be_updated_is_named(bump, path, files):
    edited, left = bump(files)
    assert not edited and list(left) == [path] and "version_files" in left[path]


def test_a_tool_for_tags_does_not_hide_a_version_in_a_file(bump):
    _, manifest, files = BUILDS["attr"]
    system = '[build-system]\nrequires = ["setuptools-scm"]\n'
    assert list(bump({"pyproject.toml": system + manifest} | files)[0]) == [INIT]


def test_a_lock_that_only_its_tool_can_renew_is_named(bump):
    files = {
        "core/package.json": '{"name": "core", "version": "1.3.0"}',
        "web/package.json": '{"dependencies": {"core": "workspace:^1.3.0"}}',
        "pnpm-lock.yaml": "",
    }
    edited, left = bump(TWO | files, name="core")
    assert "workspace:^2.0.0" in edited["web/package.json"] and list(left) == [
        "pnpm-lock.yaml"
    ]


def test_a_listed_file_is_set_at_the_one_place_that_is_meant(bump):
    config = {CONFIG: "packages: {shop: {paths: [.], version_files: [a.txt]}}"}
    assert bump(config | {"a.txt": "11.3.0\nv1.3.0\n"}) == (
        {"a.txt": "11.3.0\nv2.0.0\n"},
        {},
    )
    with pytest.raises(TrunkwrightError, match="a.txt has 1.3.0 on 2 lines"):
        bump({"a.txt": "version 1.3.0\nlib.version 1.3.0\n"})
    marked = "lib.version 1.3.0\nversion {} # trunkwright: version\n"
    assert bump({"a.txt": marked.format("1.3.0")})[0] == {
        "a.txt": marked.format("2.0.0")
    }
