import pytest

from trunkwright.bot.features import FEATURES
from trunkwright.settings import (
    Cla,
    Config,
    Flow,
    LabelRule,
    Rule,
    StatusComment,
    Triage,
    read_rules,
)
from trunkwright.settings._sections import Flake

RULES = """\
- name: Docs
  patterns:
  - "docs/**"
  - "-docs/conf.py"
  approved_by: [no, 1234, 007, null, "@octo", org/team, Any Writer]
  mandatory_checks_name: [Lint, 3.10]
  ignore_flaky_failures: false
"""
# Users have stored this; it must keep meaning the same.
CONFIG_FORMAT_1 = """\
version: 1
handles: ["@one", two]
stable_branch: null
merge_method: merge
merge_timeout_minutes: 90
freeze_label: "ci: sev"
unforceable_checks: [EasyCLA]
restricted_labels: [deploy/*]
trunk_workflows: [ci.yml]
former_accounts:
  - old-app[bot]
"""
SECTIONS_FORMAT_1 = """\
ciflow:
  cuda: {workflow: cuda.yml, tags: ["[cuda ci]"]}
  slow: slow.yml
status_comment:
  opt_out_label: quiet
  links: {Docs: "https://example.com/{number}"}
triage:
  flaky: [wobbly, {check: test, error: reset}]
  unstable: [nightly]
require_release_labels: true
labels:
  "module: a": {paths: [a], title: ["[a]"], cc: [one], color: 00ff00, description: A}
  plain:
cla: {document: "https://example.com/cla", version: 1.10, branch: signed, exempt: [two]}
stable_checks: [CI]
rerun_limit: 0
"""
SAVED_AS = {
    "clean": lambda text: text,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "curly quotes": lambda text: text.replace('"docs/**"', "“docs/**”")
    .replace('"-docs/conf.py"', "‘-docs/conf.py’")
    .replace('"@one"', "“@one”"),
    "capitals": lambda text: text.replace("name:", "Name:").replace("merge", "Merge"),
    "pasted spaces": lambda text: text.replace(" ", "\u00a0"),
    "document marker": lambda text: f"---\n{text}\n\n",
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_rules_keep_every_login_as_text(save):
    approvers = ("no", "1234", "007", "null", "octo", "org/team", "any writer")
    rule = Rule(
        "Docs", ("docs/**", "-docs/conf.py"), approvers, ("Lint", "3.10"), False
    )
    assert read_rules(save(RULES).encode()) == ((rule,), [])


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_config_in_format_1_is_read_whole(save):
    config = Config(
        handles=("@one", "@two"),
        stable_branch=None,
        merge_timeout_minutes=90,
        freeze_label="ci: sev",
        unforceable_checks=("EasyCLA",),
        trunk_workflows=("ci.yml",),
        former_accounts=("old-app[bot]",),
        features={"merge_method": "merge", "restricted_labels": ("deploy/*",)},
    )
    assert FEATURES.read_config(save(CONFIG_FORMAT_1).encode()) == (config, [])


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_the_sections_of_a_config_in_format_1_are_read_whole(save):
    config = Config(
        ciflow=(
            Flow("ciflow/cuda", "cuda.yml", ("[cuda ci]",)),
            Flow("ciflow/slow", "slow.yml"),
        ),
        triage=Triage((Flake("wobbly"), Flake("test", "reset")), ("nightly",)),
        require_release_labels=True,
        cla=Cla("https://example.com/cla", "1.10", "signed", ("two",)),
        features={
            "status_comment": StatusComment(
                "quiet", (("Docs", "https://example.com/{number}"),)
            ),
            "labels": (
                LabelRule("module: a", ("a",), ("[a]",), ("one",), "00ff00", "A"),
                LabelRule("plain"),
            ),
            "stable_checks": ("CI",),
            "rerun_limit": 0,
        },
    )
    assert FEATURES.read_config(save(SECTIONS_FORMAT_1).encode()) == (config, [])


def test_each_feature_can_be_switched_off():
    text = b"status_comment: false\ntriage: off\ncla: null\nlabels:\nrequire_release_labels: no"
    assert FEATURES.read_config(text) == (Config(), [])


def test_rules_can_share_by_anchor():
    text = "- &a {name: a, patterns: a, approved_by: &who [x]}\n- {<<: *a, name: b}\n"
    rules, problems = read_rules(text.encode())
    assert not problems and rules[1] == Rule("b", ("a",), ("x",), None)


@pytest.mark.parametrize(
    "old, new, line, message",
    [
        ("approved_by", "aproved_by", 5, "did you mean `approved_by`"),
        ("  ignore_flaky_failures", "  name", 7, "given twice"),
        ("false", "never", 7, "true or false"),
        ("docs/**", "docs/{a,b}", 3, "`{` is not supported"),
        ("-docs/conf.py", "!docs/conf.py", 4, "starts with -"),
        ('"docs/**"', "*", 3, "put quotes around"),
        ('"@octo"', "@octo", 5, "put quotes around"),
        ('"@octo"', "two people", 5, "not a login"),
        ('"docs/**"', '"-docs"', 3, "covers no file"),
        ('"-docs/conf.py"', "- docs/conf.py", 4, "piece of text"),
        ("[no,", "\n  # [no,", 5, "write [] to need no approval"),
        ("Lint", '""', 6, "piece of text"),
        ("  patterns", "\tpatterns", 2, "not valid YAML"),
        ("- name", "  name", 1, "list of rules"),
        ("Docs", "[" * 5000, 1, "nested more than"),
        ("- name: Docs", "- &a\n  <<: *a", 1, "cannot use `<<` itself"),
        ("Docs", "\0", 1, "not valid YAML"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_fault_in_the_rules_is_placed_and_leaves_no_rule(old, new, line, message):
    rules, problems = read_rules(RULES.replace(old, new).encode())
    assert rules == ()
    assert any(p.line == line and message in p.message for p in problems), problems


def test_every_fault_in_the_config_is_listed_and_the_sound_keys_hold():
    config, problems = FEATURES.read_config(
        b"version: 2\nhandles: mergebot\nmerge_method: rebase\n"
        b"merge_timeout_minutes: 0\ntrunk_workflows: [CI]\ncolour: red\n"
    )
    assert [problem.line for problem in problems] == [1, 3, 4, 5, 6]
    assert config == Config(handles=("@mergebot",))


@pytest.mark.parametrize("content", [None, b"", b"# nothing\n", b"---\n"])
def test_no_config_means_the_defaults(content):
    assert FEATURES.read_config(content) == (Config(), [])
