"""The changes that CONTRIBUTING.md shows work, when made to a copy of the source."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.docs.pages import ROOT, examples
from tests.support.docs.replay import installed, replay

PAGE = "CONTRIBUTING.md"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "toolkit", tmp_path / "toolkit")
    shutil.copytree(ROOT / "tests", tmp_path / "tests")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "toolkit"))
    monkeypatch.chdir(tmp_path)


def apply(diff):
    lines, file = diff.text.splitlines(keepends=True), Path(diff.path)
    before, after = (
        "".join(line[1:] for line in lines if line[0] != other) for other in "+-"
    )
    assert file.read_text().count(before) == 1, f"{diff.where} no longer applies"
    file.write_text(file.read_text().replace(before, after))


def follow(section):
    for example in examples(PAGE, section):
        apply(example) if example.language == "diff" else replay([example], {})


def test_a_new_command_needs_only_its_folder_and_the_list(copy):
    follow("Add a comment command and a setting")
    test = "tests/bot/features/test_size.py"
    status, output = installed("python")(["-m", "pytest", "-q", test])
    assert status == 0 and "1 passed" in output, output


def test_a_new_api_rule_is_reported(copy):
    follow("Add an API rule")


def test_the_onnx_fix_is_quoted_as_it_stands():
    quote = examples(PAGE, "Add an ONNX fix")[0]
    source = (ROOT / quote.attributes.split('"')[1]).read_text()
    assert all(part in source for part in quote.text.split("...\n"))


@pytest.mark.parametrize("page", [PAGE, "docs/design.md", "docs/testing.md"])
def test_each_file_that_a_page_for_contributors_names_exists(page):
    text = re.sub(r"```.*?```", "", (ROOT / page).read_text(), flags=re.DOTALL)
    named = set(re.findall(r"`([\w.]*/[\w./]+|\w+\.py)`", text))
    tops = ("toolkit", "symbolics", "tests", "scripts", ".ci")
    paths = [path.as_posix() for top in tops for path in (ROOT / top).rglob("*")]
    assert named
    assert [n for n in named if not any(p.endswith(f"/{n}") for p in paths)] == []
