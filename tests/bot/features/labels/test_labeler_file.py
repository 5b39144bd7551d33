"""What a labeler.yml means, and what is said of a faulty one."""

import time

import pytest

from tests.settings.test_files import SAVED_AS
from tests.support.programs import write
from trunkwright._paths import CONFIG
from trunkwright.adopt._labels import labeler_problems
from trunkwright.bot.features import FEATURES
from trunkwright.bot.features.labels import read_labeler
from trunkwright.bot.features.labels._conditions import Change

UP_TO_V4 = """\
docs: "docs/**"
yaml: ["**/*.yml", "**/*.yaml"]
source:
- any: ["src/**", "!src/*.md"]
prose:
- all: ["**/*.md"]
"""
SINCE_V5 = """\
docs:
- changed-files:
  - any-glob-to-any-file: "docs/**"
yaml:
- changed-files:
  - any-glob-to-any-file: ["**/*.yml", "**/*.yaml"]
source:
- changed-files:
  - all-globs-to-any-file: ["src/**", "!src/*.md"]
prose:
- changed-files:
  - any-glob-to-all-files: ["**/*.md"]
"""


def labels(text, paths, head="work", base="main"):
    labeler, problems = read_labeler("labeler.yml", text.encode())
    assert problems == ()
    return " ".join(labeler.labels(Change(paths.split(), head, base), lambda _: True))


@pytest.mark.parametrize("text", [UP_TO_V4, SINCE_V5], ids=["v4", "v5"])
@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_both_formats_give_the_same_labels_however_they_are_saved(text, saved_as):
    text = SAVED_AS[saved_as](text)
    assert labels(text, "docs/a.md src/b.md") == "docs prose"
    assert labels(text, "src/a.yaml src/b.md") == "yaml source"
    assert labels(text, "a.py") == labels(text, "") == ""


def test_wildcards_match_dot_files_only_in_the_newer_format():
    assert labels(UP_TO_V4, ".github/a.yml") == ""
    assert labels(SINCE_V5, ".github/a.yml") == "yaml"


@pytest.mark.parametrize(
    "kind, holding",
    [
        ("any-glob-to-any-file", ["a/x b/x", "a/x b/x.py", "a/x a/x.py", "a/x.py"]),
        ("any-glob-to-all-files", ["a/x a/x.py", "a/x.py"]),
        ("all-globs-to-any-file", ["a/x a/x.py", "a/x.py"]),
        ("all-globs-to-all-files", ["a/x.py"]),
    ],
)
def test_each_kind_of_condition_counts_globs_and_files_in_its_way(kind, holding):
    text = f"x: [changed-files: [{kind}: [a/*, '*/*.py']]]"
    changes = ["b/x", "a/x b/x", "a/x b/x.py", "a/x a/x.py", "a/x.py"]
    assert [paths for paths in changes if labels(text, paths)] == holding


def test_one_bare_condition_is_enough_and_every_block_must_hold():
    text = """\
    either: [head-branch: ^fix, base-branch: [^release/, ^stable$]]
    both: [all: [head-branch: ^fix, base-branch: ^release/]]
    blocks: [any: [head-branch: ^fix], any: [base-branch: ^stable$]]
    """
    assert labels(text, "a", "a-fix", "main") == ""
    assert labels(text, "a", "fix-a", "main") == labels(text, "a", "a", "stable")
    assert labels(text, "a", "a", "stable") == "either"
    assert labels(text, "a", "fix-a", "release/1") == "either both"
    assert labels(text, "a", "fix-a", "stable") == "either blocks"


@pytest.mark.parametrize("key", ["max-files-changed", "changed-files-labels-limit"])
def test_past_a_limit_of_the_file_only_branches_give_labels(key):
    text = f"{SINCE_V5}{key}: 1\nwork: [head-branch: work]\n"
    assert labels(text, "docs/a") == "docs work"
    assert labels(text, "docs/a src/b") == "work"


@pytest.mark.parametrize(
    "faulty, line, message",
    [
        ("a:", 2, "needs a glob"),
        ("a:\n- changed-file: x", 3, "did you mean `changed-files`?"),
        ("a:\n- changed-files: [x]", 3, "expected `any-glob-to-any-file:`"),
        ("a:\n- changed-files:\n- head-branch: x", 3, "indent its list"),
        ("a:\n- any:\n  - x\n  - !docs/**", 4, "put quotes"),
        ("a:\n- head-branch: '*-fix'", 3, "nothing to repeat"),
        ("good: x", 2, "given twice"),
        ("Merge Pending: x", 2, "the bot's own label"),
        (f"{'a' * 51}: x", 2, "up to 50"),
        ("max-files-changed: few", 2, "whole number"),
    ],
)
def test_a_faulty_label_is_named_with_its_line_and_the_others_hold(
    faulty, line, message
):
    labeler, (problem,) = read_labeler("labeler.yml", f"good: x\n{faulty}\n".encode())
    assert problem.line == line and message in problem.message
    assert labeler.labels(Change(["x"], "x", "x"), lambda _: True) == ["good"]


@pytest.mark.parametrize(
    "text, message",
    [
        ("- docs", "expected labels"),
        ("a: **/*.md", "put quotes"),
        ("a: x\n" + "#" * 300_000, "larger than 256 KiB"),
        (
            f"a: &a [&b {{any: [{'x, ' * 300}]}}, {'*b, ' * 300}]",
            "over 50000 entries",
        ),
    ],
    ids=["a list", "an unquoted star", "too large", "too many aliases"],
)
def test_a_file_that_cannot_be_read_gives_one_problem_and_no_labels(text, message):
    labeler, (problem,) = read_labeler("labeler.yml", text.encode())
    assert message in problem.message and labeler.rules == ()


def checked(root, config, files):
    write(root, {CONFIG: config, **files})
    config, problems = FEATURES.read_config(config.encode())
    return "\n".join(map(str, problems + labeler_problems(root, config)))


def test_the_file_is_checked_only_if_the_config_names_it(tmp_path):
    files = {".github/labeler.yml": "a: x\nb:\n", "ci/labels.yaml": UP_TO_V4}
    assert checked(tmp_path, "labeler: false", files) == ""
    assert checked(tmp_path, "labeler: ./ci/labels.yaml", files) == ""
    assert checked(tmp_path, "labeler: true", files).startswith(".github/labeler.yml:2")


@pytest.mark.parametrize("value", ["true", "link.yml", "../a.yml", "/a.yml", "[a]"])
def test_a_labeler_that_is_no_file_of_the_repository_is_a_fault(tmp_path, value):
    (tmp_path / "link.yml").symlink_to("a.yml")
    found = checked(tmp_path, f"# labeler: no\nlabeler: {value}", {"a.yml": "a: x"})
    assert found.startswith(f"{CONFIG}:2: `labeler` ")


SLOW_GLOB, SLOW_PATH = "+(a|aa)+(a|aa)?b", "a" * 200 + "bbb"


@pytest.mark.parametrize(
    "slow", [f"'{SLOW_GLOB}'", f"'!{SLOW_GLOB}'", "[head-branch: '^(a|aa)+$']"]
)
def test_a_label_that_runs_out_of_time_is_left_out_and_reported(slow, capsys):
    assert labels(f"slow: {slow}\ngood: 'a*'", SLOW_PATH, head=SLOW_PATH) == "good"
    assert "the label `slow` is left out" in capsys.readouterr().out


def test_a_label_that_runs_out_of_time_counts_towards_the_files_limit():
    text = f"slow: '{SLOW_GLOB}'\ngood: 'a*'\nchanged-files-labels-limit: "
    assert labels(f"{text}1", SLOW_PATH) == ""
    assert labels(f"{text}2", SLOW_PATH) == "good"


def test_all_the_labels_share_one_limit_of_time(monkeypatch, capsys):
    monkeypatch.setattr("trunkwright.settings._matching.SECONDS_IN_ALL", 0.2)
    text = "".join(f"slow{n}: '{SLOW_GLOB}'\n" for n in range(100))
    start = time.process_time()
    assert labels(text, SLOW_PATH) == ""
    assert time.process_time() - start < 3
    assert capsys.readouterr().out.count("is left out") == 100
