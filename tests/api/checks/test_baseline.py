"""`--baseline`: only new findings fail."""

import pytest

F, G = "def f(): ...\n", "def g(): ...\n"
NONE = "__all__ = []\n"
BASELINE = ".trunkwright-api-baseline.json"
# Users have stored this; it must keep meaning the same.
BASELINE_FORMAT_1 = """\
{"version": 1, "findings": [
  {"path": "pkg/mod.py", "rule": "unlisted", "name": "f"}
]}
"""


def test_only_new_findings_fail_or_are_fixed(tree):
    assert tree.write(NONE + F).findings("--baseline") == []
    assert tree.read(BASELINE).decode() == BASELINE_FORMAT_1
    assert tree.write(NONE + G + F).findings() == ["unlisted g"]
    assert tree.findings("--fix") == [] and b'["g"]' in tree.read()


def test_a_stale_entry_is_reported_by_a_run_that_covers_it(tree):
    saved_on_windows = "\ufeff" + BASELINE_FORMAT_1.replace("\n", "\r\n")
    tree.write(NONE).write({BASELINE: saved_on_windows, "other.py": G})
    assert tree.findings("pkg") == [] and "stale entry: pkg/mod.py" in tree.err
    tree.run("--baseline", "other.py")
    assert "stale" not in tree.err and b"pkg/mod.py" in tree.read(BASELINE)
    tree.run("--baseline")
    assert tree.findings() == [] and tree.err == ""


@pytest.mark.parametrize("text", ["<<<<<<<", "[]", '{"version": 2, "findings": []}'])
def test_a_baseline_that_cannot_be_read_is_not_overwritten(tree, text):
    tree.write({BASELINE: text}).run("--baseline")
    assert (
        tree.status == 2
        and BASELINE in tree.err
        and tree.read(BASELINE).decode() == text
    )
