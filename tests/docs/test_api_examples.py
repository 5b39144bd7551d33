"""The API check does what its pages and the README show. replay.py has the convention."""

import subprocess

import pytest

from tests.support.docs.pages import TROUBLESHOOTING, Example, examples, pages_in
from tests.support.docs.replay import in_process, installed, replay
from trunkwright._cli import main

PROGRAMS = {
    "trunkwright": in_process(main),
    # On standard error it asks for `lintrunner init`, which would install packages.
    "lintrunner": installed("lintrunner", stderr=subprocess.DEVNULL),
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    # lintrunner keeps its logs under the home folder.
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)


@pytest.mark.parametrize("page", pages_in("docs/api"))
def test_a_page_shows_what_happens(page):
    replay(examples(page), PROGRAMS)


def test_troubleshooting_shows_what_happens():
    replay(examples(TROUBLESHOOTING, "The API check"), PROGRAMS)


def test_the_readme_shows_a_real_finding_and_its_fix():
    shown = [e for e in examples("README.md") if "shapes.py" in e.attributes + e.text]
    assert [example.language for example in shown] == ["python", "console"]
    replay(shown, PROGRAMS)


@pytest.mark.parametrize(
    "language, text",
    [
        pytest.param("console", "$ echo one\ntwo\n", id="other output"),
        pytest.param("console", "$ echo one\n", id="output left out"),
        pytest.param("console", "$ false\n$ echo $?\n2\n", id="other status"),
        pytest.param("console", "echo one\n", id="no prompt"),
        pytest.param("pycon", ">>> 1 + 1\n3\n", id="other value"),
        pytest.param("pycon", ">>> 1 / 0\n", id="exception left out"),
        pytest.param("python", "print(1)\n", id="never run"),
    ],
)
def test_an_example_that_is_wrong_fails(language, text):
    with pytest.raises(AssertionError, match="page.md:7"):
        replay([Example("page.md:7", language, "", text)], PROGRAMS)
