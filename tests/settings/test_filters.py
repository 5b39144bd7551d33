"""The patterns of a workflow's `paths` and `branches`."""

import random
import re

import pytest

from trunkwright.settings import SlowFilter, UnclearPattern, read_workflow
from trunkwright.settings._filters import selected


@pytest.mark.parametrize(
    "patterns, taken, left",
    [
        ("*", "a.md", "b/a.md"),
        ("*.jsx?", "a.js a.jsx", "a.jsxx a.jsy"),
        ("**.js", "a.js b/c.js", "a.jsx"),
        ("docs/*", "docs/a", "docs/b/c"),
        ("docs", "docs", "docs/a"),
        ("docs/**/*.md", "docs/a.md docs/b/c.md", "x/docs/a.md"),
        ("**/docs/**", "docs/a x/docs/b/c", "xdocs/a"),
        ("**/*src/**", "a/src/x my-src/y/z", "src"),
        ("v[12].[0-9]+.[0-9]+", "v1.10.1 v2.0.0", "v3.0.0 v1..1"),
        (r"a\+b", "a+b", "aab"),
        ("*.md !README.md README*", "a.md README.md README.txt", "a.txt"),
        ("** !docs/**", "a", "docs/a"),
    ],
)
def test_a_filter_takes_what_githubs_documentation_says(patterns, taken, left):
    names = f"{taken} {left}".split()
    verdicts = zip(names, selected(patterns.split(), names), strict=True)
    assert [name for name, is_taken in verdicts if is_taken] == taken.split()


@pytest.mark.parametrize("pattern", ["!docs", "+a", "*?", "[^a]", "[a", "[a-Z]", "c++"])
def test_a_pattern_that_github_does_not_define_is_not_guessed_at(pattern):
    with pytest.raises(UnclearPattern):
        list(selected([pattern], ["a"]))


def test_any_pattern_matches_as_its_regular_expression_does():
    meanings = {"a": "a", "b+": "b+", "a?": "a?", "/": "/", "[ab]+": "[ab]+"}
    meanings |= {"*b": "[^/]*b", "**a": ".*a", "**/": "(.*/)?"}
    rng = random.Random(0)
    for _ in range(2000):
        pieces = rng.choices(list(meanings), k=rng.randint(1, 5))
        names = ["".join(rng.choices("ab/", k=rng.randint(1, 6))) for _ in range(9)]
        regex = re.compile("".join(map(meanings.get, pieces)))
        expected = [bool(regex.fullmatch(name)) for name in names]
        assert list(selected(["".join(pieces)], names)) == expected, pieces


@pytest.mark.parametrize("key", ["paths", "paths-ignore"])
def test_a_filter_that_runs_out_of_time_is_unclear_and_is_tried_once(key, monkeypatch):
    monkeypatch.setattr("trunkwright.settings._matching.SECONDS_IN_ALL", 0)
    text = f"on: {{pull_request: {{{key}: ['{'**a' * 30}[bc]']}}}}"
    workflow, paths = read_workflow("ci.yml", text.encode()), ["a" * 200 + "bd"]
    with pytest.raises(UnclearPattern):
        workflow.takes_paths("pull_request", paths)
    monkeypatch.delattr("trunkwright.settings._matching.TimedPattern.matches")
    with pytest.raises(SlowFilter):
        workflow.takes_paths("pull_request", paths)
