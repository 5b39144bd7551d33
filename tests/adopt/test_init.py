import re
import shutil

import pytest
import yaml

from tests.support.adopt.files import ACTION_FILE, bot_workflow, contents
from tests.support.programs import ROOT, call, program, write
from trunkwright._cli import main
from trunkwright.adopt import _lint_tools
from trunkwright.adopt._templates import template
from trunkwright.bot.features import FEATURES
from trunkwright.settings import STATUS_COMMENT, read_rules

ACTION = "example/tools/.github/actions/bot@" + "0" * 40
JOB = "\njobs: {job: {runs-on: ubuntu-latest, steps: [{run: 'true'}]}}\n"
WORKFLOWS = {
    "ci.yml": "name: CI\non: [push, pull_request, workflow_dispatch]",
    "cpp.yaml": "\ufeffname: 'C++ [fast]: \"é\"'\r\n'on':\r\n  pull_request:\r\n    branches: [main]",
    "docs.yml": "name: Docs\non: {pull_request: {paths: [docs/**]}}",
    "nameless.yml": "on: {push: {branches: [main]}}",
    "nightly.yml": "name: Nightly\non: {schedule: [{cron: '0 0 * * *'}]}",
    "release.yml": "name: Release\non: {push: {tags: [v*]}, workflow_dispatch: }",
    "triage.yml": "name: Triage\non: {pull_request: {types: [labeled]}}",
}


@pytest.fixture
def with_ci(checkout):
    write(
        checkout,
        {f".github/workflows/{n}": text + JOB for n, text in WORKFLOWS.items()},
    )
    return checkout


def test_init_finds_the_ci_workflows(with_ci, capsys):
    assert main(["init"]) == 0
    assert "will not start nameless.yml" in capsys.readouterr().out
    files = contents(with_ci)
    assert bot_workflow(with_ci)["on"]["workflow_run"]["workflows"] == [
        *("trunkwright relay", "CI", r'C\+\+ \[fast\]: "é"', "Docs"),
        *(".github/workflows/nameless.yml", "Release", "Triage"),
    ]
    (rule,), _ = read_rules(files[".github/merge_rules.yaml"])
    assert (rule.approved_by, rule.checks) == (
        ("any writer",),
        ("CI", 'C++ [fast]: "é"', "Docs"),
    )
    config, problems = FEATURES.read_config(files[".github/trunkwright.yml"])
    assert config.trunk_workflows == ("ci.yml",) and not problems
    assert STATUS_COMMENT.of(config) and config.triage
    assert not config.require_release_labels
    assert main(["check"]) == 0 and "warning" not in capsys.readouterr().out


def test_the_bots_workflow_has_safe_triggers_and_one_lock(checkout):
    main(["init"])
    workflow = bot_workflow(checkout)
    assert {"issue_comment", "workflow_run", "status", "schedule"} <= workflow[
        "on"
    ].keys()
    workflows = (checkout / ".github/workflows").iterdir()
    assert not any("pull_request_target" in file.read_text() for file in workflows)
    lock = {"group": "trunkwright", "cancel-in-progress": "false"}
    assert workflow["jobs"]["bot"]["concurrency"] == lock


def test_init_overwrites_nothing_and_follows_what_is_there(checkout):
    mine = {
        ".github/trunkwright.yml": "handles: ['@pytorchbot', '@other']\n",
        ".github/workflows/trunkwright-relay.yml": "mine: [\n",
    }
    write(checkout, mine)
    assert main(["init"]) == 0
    first = contents(checkout)
    assert all(first[path].decode() == text for path, text in mine.items())
    condition = bot_workflow(checkout)["jobs"]["bot"]["if"]
    assert "'@pytorchbot'" in condition and "'@other'" in condition
    assert main(["init", "--action", ACTION]) == 0 and contents(checkout) == first


def test_a_pytorch_repository_keeps_its_cla_unforceable(checkout):
    rule = "- {name: a, patterns: a, approved_by: x, mandatory_checks_name: [EasyCLA]}"
    write(checkout, {".github/merge_rules.yaml": rule})
    main(["init"])
    config, _ = FEATURES.read_config(contents(checkout)[".github/trunkwright.yml"])
    assert config.unforceable_checks == ("EasyCLA",)


def test_a_published_action_needs_no_copy_and_no_checkout(checkout, monkeypatch):
    (checkout / "deep").mkdir()
    monkeypatch.chdir(checkout / "deep")
    main(["init", "--action", ACTION])
    assert [
        step["uses"] for step in bot_workflow(checkout)["jobs"]["bot"]["steps"]
    ] == [ACTION]
    assert main(["init"]) == 0 and len(contents(checkout)) == 5


def test_init_writes_ten_files_at_most_and_no_source(checkout):
    main(["init", "--lint", "--notes"])
    files = [p for p in checkout.rglob("*") if p.is_file() and ".git" not in p.parts]
    assert len(files) == 10 and not any(file.suffix == ".py" for file in files)


@pytest.mark.parametrize(
    "action", ["", "example/tools", "a/b@v1\nrun: x", "a/b@${{ x }}"]
)
def test_a_malformed_action_writes_nothing(checkout, capsys, action):
    assert main(["init", "--action", action]) == 2
    assert "OWNER/REPO/PATH@REF" in capsys.readouterr().err and not contents(checkout)


def test_init_outside_a_repository_is_wrong_usage(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["init"]) == 2 and "not a git repository" in capsys.readouterr().err


def lint_workflows(directory, *paths):
    call(program("actionlint"), cwd=directory)
    call(program("zizmor"), "--offline", "--strict-collection", *paths, cwd=directory)


@pytest.mark.parametrize("arguments", [[], ["--action", ACTION]])
def test_actionlint_and_zizmor_pass_what_init_writes(with_ci, arguments):
    before = contents(with_ci)
    main(["init", "--lint", "--notes", *arguments])
    written = [path for path in contents(with_ci) if path not in before]
    lint_workflows(
        with_ci, *(p for p in written if "/workflows/" in p or "action.yml" in p)
    )


def test_actionlint_and_zizmor_pass_this_repository():
    lint_workflows(ROOT, ".github")


def test_this_repository_runs_what_init_writes(checkout):
    """If this fails, run `trunkwright init --upgrade` in this repository."""
    shutil.copytree(ROOT / ".github", checkout / ".github")
    (checkout / "toolkit/trunkwright").mkdir(parents=True)
    (checkout / ".github/trunkwright.schema.json").unlink()
    for workflow in (checkout / ".github/workflows").glob("trunkwright*"):
        workflow.unlink()
    main(["init", "--lint", "--notes"])
    assert contents(checkout) == contents(ROOT)


def test_the_published_actions_have_the_steps_of_the_stored_one(checkout):
    def steps(file):
        text = re.sub(
            r"\$\{\{ (runner.temp|github.action_path) \}\}\S+", "", file.read_text()
        )
        listed = yaml.safe_load(text)["runs"]["steps"]
        return [step | {"if": None} for step in listed]

    main(["init"])
    stored = steps(checkout / ACTION_FILE)
    published = [
        step
        for name in ("bot", "lint", "affected")
        for step in steps(ROOT / ".github/actions" / name / "action.yml")
    ]
    assert [step for step in published if step not in stored] == []
    extra = [step["name"] for step in stored if step not in published]
    assert extra == ["Verify and unpack Trunkwright"]


def test_lint_is_offered_and_follows_the_action_in_use(checkout, capsys):
    main(["init", "--action", ACTION])
    assert "init --lint" in capsys.readouterr().out
    assert not (checkout / ".lintrunner.toml").exists()
    main(["init", "--lint"])
    workflow = contents(checkout)[".github/workflows/trunkwright-lint.yml"]
    assert ACTION.replace("/bot@", "/lint@").encode() in workflow
    main(["check"])
    assert "add 'Lint' here" in capsys.readouterr().out


def test_the_templates_pin_the_linters_that_this_repository_tests_with():
    pins = re.findall(r"[\w-]+==[\d.]+", template("action.yml"))
    pins += (f"{name}=={version}" for name, version in _lint_tools._VERSIONS.items())
    assert len(pins) == 8
    assert all(f'"{pin}"' in (ROOT / "pyproject.toml").read_text() for pin in pins)


@pytest.mark.parametrize("action", ["example/tools@v1", "example/tools/merge@v1"])
def test_a_second_init_adds_no_copy_whatever_the_action_is_called(checkout, action):
    main(["init", "--action", action])
    first = contents(checkout)
    assert main(["init"]) == 0 and contents(checkout) == first


def test_the_actions_python_starts_wherever_the_tool_cache_is(tmp_path):
    """setup-python's builds find libpython under /opt/hostedtoolcache, or by this variable."""
    library = tmp_path / "cache/lib"
    needs_library = f'#!/bin/sh\n[ "${{LD_LIBRARY_PATH%%:*}}" -ef {library} ]\n'
    pythons = ("cache/bin/python", "trunkwright/bin/python")
    write(tmp_path, dict.fromkeys(pythons, needs_library) | {"cache/lib/libpython": ""})
    for python in pythons:
        (tmp_path / python).chmod(0o755)
    steps = yaml.safe_load(template("action.yml"))["runs"]["steps"]
    steps = [step for step in steps if "export LD_" in step.get("run", "")]
    assert len(steps) >= 3
    for step in steps:
        assert step["env"]["PYTHON"] == "${{ steps.python.outputs.python-path }}"
        variables = {"PYTHON": tmp_path / pythons[0], "RUNNER_TEMP": tmp_path}
        call(program("bash"), "-ec", step["run"], env=variables)
