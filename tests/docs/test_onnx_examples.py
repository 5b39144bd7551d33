"""The exporter does what its pages and the README show. replay.py has the convention."""

import logging
import subprocess
import sys
import warnings

import pytest

from onnx_symbolics import ExportWarning
from onnx_symbolics._cli import main
from tests.support.docs.pages import (
    LANGUAGE_MODELS,
    TROUBLESHOOTING,
    examples,
    pages_in,
)
from tests.support.docs.replay import in_process, replay

PROGRAMS = {"onnx-symbolics": in_process(main)}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """As the reader's Python, this one imports from it. Its modules are forgotten after."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    yield
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.fixture(autouse=True)
def our_warnings_are_errors():
    """The pages leave out torch's warnings, and none of ours."""
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", ExportWarning)
        logging.disable(logging.WARNING)
        yield
        logging.disable(logging.NOTSET)


@pytest.fixture(autouse=True)
def matrix_in_this_process(monkeypatch):
    """Each worker of `onnx-symbolics matrix` would take seconds to import torch again."""
    start_process = subprocess.run

    def run(command, *args, **kwargs):
        if list(command[:3]) != [sys.executable, "-m", "pytest"]:
            return start_process(command, *args, **kwargs)
        arguments = [a for a in command[3:] if not a.startswith("--numprocesses")]
        return subprocess.CompletedProcess(command, pytest.main(arguments))

    monkeypatch.setattr(subprocess, "run", run)


@pytest.mark.parametrize(
    "page", [page for page in pages_in("docs/onnx") if page != LANGUAGE_MODELS]
)
def test_a_page_shows_what_happens(page):
    replay(examples(page), PROGRAMS)


def test_troubleshooting_shows_what_happens():
    replay(examples(TROUBLESHOOTING, "ONNX export"), PROGRAMS)


def test_the_readme_shows_a_real_mismatch():
    shown = [e for e in examples("README.md") if "model.py" in e.attributes + e.text]
    assert [example.language for example in shown] == ["python", "pycon"]
    replay(shown, PROGRAMS)
