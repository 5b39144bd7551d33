import sys

import pytest

from tests.support.programs import ROOT, call


@pytest.mark.long
def test_the_demo_tells_the_whole_story_in_order():
    output = call(sys.executable, "-m", "tests.support.demo", cwd=ROOT)
    steps = [
        "integer_power",
        "Successfully applied",
        "dynamo cpu (stock)",
        "Rebased",
        "The cell cannot run here",
        "I can't merge",
        "Merged",
        "Force-Reason: the GPU runner is down",
        "Skipped-Check: ciflow/cuda (failed)",
        "### Bug fixes",
        '["core","web"]',
        "needs a code owner's approval, from `web-owner`",
        "rule this pull request out: `Tools`",
        "Approved-by: web-owner",
        "Test pull requests 1, 2 on main: failure",
        "AttributeError: module 'prices' has no attribute 'total'",
        "failed, perhaps by chance",
        "Retried-Check: CI / test (test_server.py::test_the_server_answers)",
        "The culprit is",
        "This pull request broke `CI`",
        "is green again",
        "Forced merges: **1** (1 reverted)",
        "It breaks the public API: `pages.page`",
        "core: Opened #2: Release core 1.4.0.",
        "core: Published core-v1.4.0.",
        "## 1.4.0 (core, ",
        "refs/tags/core-v1.4.0",
    ]
    assert sorted(steps, key=output.index) == steps
