"""The readers, on the output of real tools."""

import json
import os
from pathlib import Path

import pytest

from tests.benchmarks.failure_logs import TOOLS, all_pairs
from trunkwright.failures import Kind, read_log

# `python -m tests.benchmarks.failure_logs` wrote it, where all the tools were installed.
RECORDED = Path(__file__).with_name("recorded_logs.jsonl").read_text(encoding="utf-8")
PAIRS = [json.loads(line) for line in RECORDED.splitlines()]


def hold(pair):
    ours, theirs = (read_log(pair[side].encode()) for side in ("pull", "trunk"))
    known = {failure.signature for failure in theirs.failures}
    new = [failure for failure in ours.failures if failure.signature not in known]
    assert (ours.is_complete and not new) == (pair["verdict"] == "same"), pair["id"]
    assert pair["shows"] in " ".join(failure.line for failure in new), pair["id"]
    if pair["verdict"] == "same":
        assert Kind.OUTPUT not in {failure.kind for failure in ours.failures}, pair[
            "id"
        ]


@pytest.mark.parametrize("pair", PAIRS, ids=[pair["id"] for pair in PAIRS])
def test_only_what_trunk_has_too_is_trunks(pair):
    hold(pair)


@pytest.mark.long
@pytest.mark.parametrize(
    "tool", ["pytest", "unittest", "ruff", "black", "mypy", "lintrunner"]
)
def test_the_installed_release_of_a_tool_is_read_too(tool, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"])
    pairs = list(all_pairs([tool]))
    assert pairs
    for pair in pairs:
        hold(pair)


def test_each_tool_has_been_recorded():
    assert {pair["tool"] for pair in PAIRS} == {tool.name for tool in TOOLS}
