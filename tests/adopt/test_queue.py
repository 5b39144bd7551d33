"""`init --queue`, and what `check` says of a queue."""

import pytest

from tests.support.adopt.files import CONFIG
from tests.support.programs import call, git, program, write
from trunkwright._cli import main
from trunkwright.bot.features import FEATURES
from trunkwright.settings import read_workflow

FILE = ".github/workflows/ci.yml"
JOBS = """jobs:
    build:
        runs-on: ubuntu-latest
        steps:
            - run: |
                make
    test:
        needs: build
        runs-on: ubuntu-latest
        steps: [{run: make test}]
"""


def set_up(checkout, on, after="", newline="\n"):
    (checkout / FILE).parent.mkdir(parents=True)
    text = f"name: CI\non:{on}\n{JOBS}{after}"
    (checkout / FILE).write_bytes(text.replace("\n", newline).encode())
    return text


@pytest.mark.long(keep=4)
@pytest.mark.parametrize("after", ["", "\nenv: {A: b}\n"])
@pytest.mark.parametrize(
    "on",
    [
        " pull_request",
        " [pull_request, push]",
        " {pull_request: {}}",
        " # Why.\n  # First.\n  pull_request:\n  push: {branches: [main]}",
        "\n- pull_request",
        "\n  pull_request:\n  workflow_dispatch:",
    ],
)
def test_a_workflow_in_any_style_gains_what_it_needs(checkout, capsys, on, after):
    set_up(checkout, on, after)
    assert main(["init", "--queue"]) == 0
    text = (checkout / FILE).read_text()
    workflow = read_workflow("ci.yml", text.encode())
    assert workflow.can_be_dispatched and JOBS in text and text.endswith(after)
    assert workflow.jobs[-1].needs == ("build", "test")
    assert '  checks:\n    - "CI"\n' in (checkout / CONFIG).read_text()
    call(program("actionlint"), FILE, cwd=checkout)
    capsys.readouterr()
    assert main(["init", "--queue"]) == 0 and main(["check"]) == 0
    output = capsys.readouterr().out
    assert "+++" not in output and "warning" not in output


def test_windows_line_ends_are_kept(checkout):
    set_up(checkout, " pull_request", newline="\r\n")
    main(["init", "--queue"])
    content = (checkout / FILE).read_bytes()
    assert b"wake-trunkwright" in content and content.count(b"\n") == content.count(
        b"\r"
    )


def test_a_job_that_was_added_later_is_noticed_and_waited_for(checkout, capsys):
    set_up(checkout, " pull_request")
    main(["init", "--queue"])
    text = (checkout / FILE).read_text()
    write(checkout, {FILE: f"{text}    docs: {{runs-on: x}}\n"})
    assert main(["check"]) == 0 and "after all the others" in capsys.readouterr().out
    assert main(["init", "--queue"]) == 0
    assert '["build", "test", "docs"]' in (checkout / FILE).read_text()


@pytest.mark.parametrize(
    "on, said",
    [
        (" [pull_request, workflow_call]", "wherever another workflow calls it"),
        (
            " {pull_request: {}, workflow_dispatch: {inputs: {a: {required: true}}}}",
            "no required input",
        ),
    ],
)
def test_a_change_that_it_cannot_make_safely_is_printed(checkout, capsys, on, said):
    text = set_up(checkout, on)
    assert main(["init", "--queue"]) == 1 and (checkout / FILE).read_text() == text
    output = capsys.readouterr().out
    assert said in output and 'needs: ["build", "test"]' in output
    assert main(["check"]) == 0 and "cannot start it" in capsys.readouterr().out


def test_with_no_ci_it_says_what_to_do(checkout, capsys):
    assert main(["init", "--queue"]) == 1
    assert "nothing to test" in capsys.readouterr().err


@pytest.mark.parametrize(
    "queue, status, said",
    [
        ("true", 1, "`queue` needs checks"),
        ("{checks: []}", 1, "at least one check"),
        ("{checks: a, slots: 0}", 1, "from 1 to 20"),
        ("{checks: jenkins}", 0, "other CI has to report it"),
        ("{checks: a, lanes: true}", 0, "`lanes` needs `packages`"),
    ],
)
def test_check_reads_the_queues_settings(checkout, capsys, queue, status, said):
    write(checkout, {CONFIG: f"queue: {queue}"})
    assert main(["check"]) == status and said in capsys.readouterr().out


@pytest.mark.parametrize(
    "after",
    [
        "env: {TOKEN: '${{ secrets.PYPI }}'}\n",
        "permissions: {id-token: write}\n",
        "    publish: {runs-on: x}\n",
    ],
)
def test_a_workflow_that_may_publish_is_only_taken_when_the_config_names_it(
    checkout, capsys, after
):
    text = set_up(checkout, " pull_request", after)
    assert main(["init", "--queue"]) == 1 and (checkout / FILE).read_text() == text
    assert "ci.yml is left out of the queue" in capsys.readouterr().out
    write(checkout, {CONFIG: "queue: {checks: [CI]}"})
    assert main(["init", "--queue"]) == 0
    assert "wake-trunkwright" in (checkout / FILE).read_text()
    assert main(["check"]) == 0 and "may publish" in capsys.readouterr().out


def test_a_secret_is_named_with_the_way_to_accept_it(checkout, capsys):
    set_up(checkout, " pull_request", "env: {A: '${{ secrets.codecov_token }}'}\n")
    assert main(["init", "--queue"]) == 0
    advice = 'list ["CODECOV_TOKEN"] under `queue.secrets`'
    assert advice in capsys.readouterr().out
    assert main(["check"]) == 0 and advice in capsys.readouterr().out
    write(checkout, {CONFIG: "queue: {checks: [CI], secrets: [Codecov_Token]}"})
    assert main(["check"]) == 0 and "secret" not in capsys.readouterr().out


@pytest.mark.parametrize(
    "after, said, cure",
    [
        (
            "    title: {if: github.event.pull_request.number}\n",
            "only on pull requests: `CI / title`",
            "pull_request_only: [title]",
        ),
        ("concurrency: ci-${{ github.head_ref }}\n", "concurrency group", "slots: 1"),
        ("    tidy: {steps: [{run: git push}]}\n", "commit to its branch", None),
    ],
)
def test_what_would_stall_the_queue_is_named(checkout, capsys, after, said, cure):
    set_up(checkout, " pull_request", after)
    write(checkout, {CONFIG: "queue: {checks: [CI]}"})
    assert main(["init", "--queue"]) == 0 and said in capsys.readouterr().out
    assert main(["check"]) == 0 and said in capsys.readouterr().out
    if cure:
        write(checkout, {CONFIG: f"queue: {{checks: [CI], {cure}}}"})
        assert main(["check"]) == 0 and said not in capsys.readouterr().out


@pytest.mark.parametrize(
    "listed",
    [
        "",
        "trunk_workflows:",
        "trunk_workflows: [] # None.",
        "trunk_workflows: a.yml",
        "Trunk_Workflows: [a.yml]",
        "trunk_workflows:\n- a.yml",
    ],
)
def test_a_workflow_that_ran_on_trunk_goes_on_running_there(checkout, listed):
    set_up(checkout, " {pull_request: {}, push: {branches: [main], paths: ['*.c']}}")
    write(checkout, {CONFIG: f"queue: {{checks: [CI]}}\n{listed}"})
    assert main(["init", "--queue"]) == 0
    config, problems = FEATURES.read_config((checkout / CONFIG).read_bytes())
    assert config.trunk_workflows == ("a.yml",) * ("a.yml" in listed) + ("ci.yml",)
    assert not problems


def test_no_merge_starts_a_workflow_that_may_publish(checkout, capsys):
    set_up(checkout, " [push, workflow_dispatch]", "    ship: {environment: live}\n")
    main(["init"])
    config = FEATURES.read_config((checkout / CONFIG).read_bytes())[0]
    said = "the job `ship` has an `environment`"
    assert config.trunk_workflows == () and said in capsys.readouterr().out
    for safe in ("", "ci.yml"):
        write(checkout, {CONFIG: f"trunk_workflows: ci.yml\nsafe_to_dispatch: {safe}"})
        assert main(["check"]) == 0 and (said in capsys.readouterr().out) != bool(safe)


def test_check_names_a_branch_that_is_in_the_queues_way(checkout, capsys):
    write(checkout, {CONFIG: "queue: {checks: [CI]}"})
    git(checkout, "commit", "--quiet", "--allow-empty", "--message", "Start")
    git(checkout, "branch", "trunkwright")
    assert main(["check"]) == 0 and "branch `trunkwright`" in capsys.readouterr().out
