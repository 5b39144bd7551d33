"""The config and the merge rules that `init` writes."""

import re

import pytest

from tests.support.adopt.files import CI, CONFIG, JOBS, RULES, contents
from tests.support.programs import git, write
from trunkwright._cli import main
from trunkwright.bot.features import FEATURES
from trunkwright.settings import LABELER, read_rules


def config_after_init(checkout, files):
    write(checkout, files)
    assert main(["init"]) == 0
    config, problems = FEATURES.read_config(contents(checkout)[CONFIG])
    assert not problems
    return config


WEB = "name: Web\non: {pull_request: {paths: [web/**]}}\n" + JOBS


@pytest.mark.parametrize(
    "ci",
    [CI | {".github/workflows/web.yml": WEB}, {}],
    ids=["with CI, of which a filter skips a part", "without CI"],
)
def test_the_first_merge_needs_only_an_approval_and_green_checks(checkout, repo, ci):
    config_after_init(checkout, ci)
    repo.commit({path: (checkout / path).read_text() for path in (CONFIG, RULES, *ci)})
    unapproved = repo.open_pr(approved_by=None)
    assert "approval" in unapproved.comment("@bot merge") and not unapproved.merged
    pr = repo.open_pr(checks={"test": "success"} if ci else {})
    pr.comment("@bot merge")
    assert pr.merged


@pytest.mark.parametrize(
    "trigger, is_listed",
    [
        ("pull_request: {paths: [web/**]}", True),
        ("pull_request: {paths-ignore: [docs/**], branches: [main]}", True),
        ("pull_request: {branches: [release/*]}", False),
        ("pull_request: {types: [opened]}", False),
        ("pull_request: {paths: [a], paths-ignore: [b]}", False),
        ("pull_request_target: {}", False),
        ("push: {}", False),
    ],
)
def test_the_rule_lists_the_workflows_that_can_be_trusted_to_run(
    checkout, trigger, is_listed
):
    workflow = f"name: Web\non:\n  {trigger}\n{JOBS}"
    config_after_init(checkout, {".github/workflows/web.yml": workflow})
    (rule,), _ = read_rules(contents(checkout)[RULES])
    assert rule.checks == (("Web",) if is_listed else ())


def test_each_commented_option_is_valid_once_it_is_turned_on(checkout):
    config = config_after_init(checkout, {})
    assert not (config.code_owners or config.combine_rules or config.hold_labels)
    text = re.sub(r"(?m)^# ([a-z_]+:|  )", r"\1", (checkout / CONFIG).read_text())
    config, problems = FEATURES.read_config(text.encode())
    assert not problems and config.auto_merge_days == 7
    assert config.require_release_labels and config.code_owners and config.combine_rules
    assert config.optional_checks and config.hold_labels


@pytest.mark.parametrize(
    "owners, note",
    [
        ("\ufeff* @a-login\r\ndocs/ @other docs@example.com\r\n", None),
        ("* @a-login\ndocs/ nobody\n", "a mistake on line 2"),
        ("* @a-login\ndocs/ @an-org/docs\n", "names teams"),
        ("* @a-login\ndocs/ docs@example.com\n", "only email addresses on line 2"),
    ],
)
def test_code_owners_is_on_where_the_default_token_can_tell_who_they_are(
    checkout, capsys, owners, note
):
    config = config_after_init(checkout, {"docs/CODEOWNERS": owners})
    assert config.code_owners == (note is None)
    output = capsys.readouterr().out
    assert (note or "`code_owners` is on") in output


@pytest.mark.parametrize(
    "labeler, is_on",
    [
        ("docs: [docs/**]\n", True),
        ("docs:\r\n- changed-files:\r\n  - any-glob-to-any-file: docs/**\r\n", True),
        ("docs:\n- changed-file: docs/**\n", False),
    ],
)
def test_labeler_is_on_where_its_file_can_be_read(checkout, capsys, labeler, is_on):
    config = config_after_init(checkout, {".github/labeler.yml": labeler})
    assert bool(LABELER.of(config)) == is_on
    assert ("is on" if is_on else "labeler.yml:2") in capsys.readouterr().out
    assert main(["check"]) == 0


@pytest.mark.parametrize("has_rules", [False, True])
def test_packages_are_proposed_and_only_new_rules_combine(checkout, has_rules):
    files = {
        "core/pyproject.toml": '[project]\nname = "core"\n',
        "web/pyproject.toml": '[project]\nname = "web"\ndependencies = ["core"]\n',
    }
    if has_rules:
        files[RULES] = "- {name: A, patterns: core, approved_by: a}"
    write(checkout, files)
    git(checkout, "add", "--all")
    config = config_after_init(checkout, {})
    assert "depends_on: [core]" in (checkout / CONFIG).read_text() and config.packages
    assert config.combine_rules == (not has_rules)
