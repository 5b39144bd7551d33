"""Where the action gets Trunkwright from: a commit on GitHub, or one archive."""

import hashlib
import io
import os
import sys
import tarfile

import pytest
import yaml

from tests.support.adopt.files import (
    ACTION_FILE,
    ARCHIVE,
    FOLDER,
    LINT,
    bot_workflow,
    contents,
)
from tests.support.programs import ROOT, call, git, program, write
from trunkwright._cli import main
from trunkwright.adopt._archive import archive, pack

COMMIT = "0123456789" * 4


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/example/trunk.wright",
        "https://someone:hunter2@GitHub.com/example/trunk.wright.git/",
        "ssh://git@github.com/example/trunk.wright.git",
        "ssh://git@ssh.github.com:443/example/trunk.wright.git",
        "git@github.com:example/trunk.wright.git",
        f"https://github.com/example/trunk.wright/archive/{COMMIT}.zip",
    ],
)
def test_installed_from_github_it_pins_that_commit(
    checkout, installed_from, capsys, url
):
    installed_from(url, "" if "/archive/" in url else COMMIT)
    assert main(["init", "--lint"]) == 0
    actions, files = "example/trunk.wright/.github/actions", contents(checkout)
    (step,) = bot_workflow(checkout)["jobs"]["bot"]["steps"]
    assert step["uses"] == f"{actions}/bot@{COMMIT}"
    assert f"{actions}/lint@{COMMIT}".encode() in files[LINT]
    assert not (checkout / FOLDER).exists()
    assert "hunter2" not in f"{files} {capsys.readouterr()}"


@pytest.mark.parametrize(
    "url, commit",
    [
        ("https://github.com.example.org/example/trunkwright", COMMIT),
        ("https://example.org/x@github.com/example/trunkwright", COMMIT),
        ("file:///github.com/example/trunkwright", COMMIT),
        ("https://github.com/example/trunkwright/archive/main.zip", ""),
    ],
)
def test_installed_from_elsewhere_it_stores_the_archive(
    checkout, installed_from, url, commit
):
    installed_from(url, commit)
    assert main(["init"]) == 0 and contents(checkout)[ARCHIVE] == archive()


def test_the_archive_depends_only_on_the_text_of_the_source(tmp_path):
    source = {"b.py": "é = 1\n", "a/z.py": "", "a.py": "\n", "requirements.txt": "x\n"}
    write(tmp_path / "one", source)
    windows = {path: source[path].replace("\n", "\r\n") for path in reversed(source)}
    write(tmp_path / "two", windows | {"__pycache__/b.pyc": ""})
    os.utime(tmp_path / "two/b.py", (1, 1))
    (tmp_path / "two/b.py").chmod(0o700)
    packed = pack(tmp_path / "one")
    assert pack(tmp_path / "two") == packed
    # Another Python or platform must arrive at the same bytes.
    assert hashlib.sha256(packed).hexdigest()[:16] == "8063d70414a92364"


def test_the_archive_has_every_module_and_the_lock_and_no_cr():
    source = ROOT / "toolkit"
    modules = {path.relative_to(source).as_posix() for path in source.rglob("*.py")}
    with tarfile.open(fileobj=io.BytesIO(archive())) as tar:
        assert set(tar.getnames()) == modules | {
            f"trunkwright/{name}"
            for name in ("requirements.txt", "health/page.css", "health/page.js")
        }
    assert b"\r" not in archive()


def unpack(clone, status=0):
    """Runs the action's step, and returns what it printed."""
    step = yaml.safe_load((clone / ACTION_FILE).read_text())["runs"]["steps"][1]
    paths = {"PYTHON": sys.executable, "ARCHIVE": clone / ARCHIVE, "RUNNER_TEMP": clone}
    variables = step["env"] | paths
    return call(program("bash"), "-ec", step["run"], env=variables, status=status)


@pytest.mark.parametrize("ends", ["text eol=lf", "text eol=crlf"])
def test_the_archive_survives_the_usual_git_settings(checkout, capsys, ends):
    kinds = ("*.zip", "*.tar", "*.gz", "*.whl", "*.bin")
    lfs = "".join(f"{kind} filter=lfs -text\n" for kind in kinds)
    write(
        checkout, {".gitignore": "\n".join(kinds), ".gitattributes": f"* {ends}\n{lfs}"}
    )
    main(["init"])
    git(checkout, "add", "--all")
    git(checkout, "commit", "--message", "Adopt the bot")
    git(checkout, "clone", ".", "clone")
    unpack(checkout / "clone")
    lock = "trunkwright/requirements.txt"
    unpacked = (checkout / "clone/trunkwright-source" / lock).read_bytes()
    assert unpacked == (ROOT / "toolkit" / lock).read_bytes()
    assert "warning" not in capsys.readouterr().out


@pytest.mark.parametrize(
    "file, text, remedy",
    [
        (".gitignore", "*\n!*/\n!*.yml\n", f"`git add --force {ARCHIVE}`"),
        (".gitattributes", ".github/actions/** filter=lfs\n", f"`/{ARCHIVE} -filter`"),
    ],
)
def test_a_git_setting_that_would_lose_the_archive_is_reported(
    checkout, capsys, file, text, remedy
):
    write(checkout, {file: text})
    for command in (["init"], ["init", "--upgrade"], ["check"]):
        assert main(command) == 0 and remedy in capsys.readouterr().out


def test_a_changed_archive_is_not_unpacked_and_an_upgrade_restores_it(checkout, capsys):
    main(["init"])
    (checkout / ARCHIVE).write_bytes(archive().replace(b"import", b"IMPORT", 1))
    assert "does not have the SHA-256" in unpack(checkout, status=1)
    assert not (checkout / "trunkwright-source").exists()
    assert main(["check"]) == 0 and "SHA-256" in capsys.readouterr().out
    (checkout / ARCHIVE).unlink()
    assert "is missing" in unpack(checkout, status=1)
    assert main(["init", "--upgrade"]) == 0 and unpack(checkout) == ""
