"""`trunkwright check`."""

import pytest

from tests.support.adopt.files import CONFIG
from tests.support.docs.pages import examples
from tests.support.programs import write
from trunkwright._cli import main

RULES = """\
- {name: Docs, patterns: [docs, -docs/conf.py], approved_by: [writer, org/docs]}
- {name: Source, patterns: [src/**], approved_by: []}
"""


def test_check_gives_file_and_line_for_each_problem(checkout, capsys):
    rules, config = RULES.replace("src/**", "'src/[ab]'"), "version: 1\nhandle: x\n"
    write(
        checkout, {".github/merge_rules.yaml": rules, ".github/trunkwright.yml": config}
    )
    assert main(["check"]) == 1
    places = [line.split(": ")[0] for line in capsys.readouterr().out.splitlines()]
    assert places == [".github/trunkwright.yml:2", ".github/merge_rules.yaml:2"]


def test_check_warns_where_the_workflow_has_fallen_behind(checkout, capsys):
    main(["init"])
    files = {
        ".github/trunkwright.yml": "handles: [new]\ntrunk_workflows: [lint.yml]\n",
        ".github/workflows/lint.yml": "name: Lint\non: pull_request\n",
    }
    write(checkout, files)
    assert main(["check"]) == 0
    output = capsys.readouterr().out
    assert "trunkwright.yml:2: warning: lint.yml" in output
    assert "does not listen for @new" in output and "add 'Lint' here" in output


def test_check_holds_a_flows_workflow_to_its_contract(checkout, capsys):
    texts = (example.text for example in examples("docs/bot/ci-on-demand.md"))
    workflow = next(text for text in texts if "workflow_dispatch:" in text)
    path = ".github/workflows/cuda.yml"
    write(
        checkout, {".github/trunkwright.yml": "ciflow: {a: cuda.yml}", path: workflow}
    )
    assert main(["init"]) == 0 and main(["check"]) == 0
    assert "warning" not in capsys.readouterr().out
    for part, warning in [
        ("pull_request:", "takes the inputs"),
        ("run-name", "in its run-name"),
        ("trunkwright.yml", "wakes the bot"),
        ("CUDA", "add 'other' here"),
    ]:
        write(checkout, {path: workflow.replace(part, "other" + ":" * (":" in part))})
        assert main(["check"]) == 0 and warning in capsys.readouterr().out


def test_check_says_what_older_workflows_lack_for_a_newer_config(checkout, capsys):
    files = {
        ".github/workflows/trunkwright.yml": "permissions:\n  statuses: read\n",
        ".github/workflows/trunkwright-relay.yml": "on: {pull_request: {types: [closed]}}",
    }
    write(checkout, files)
    assert main(["check"]) == 0 and "statuses" not in capsys.readouterr().out
    write(
        checkout, {".github/trunkwright.yml": "cla: {document: 'https://example.com'}"}
    )
    assert main(["check"]) == 0
    output = capsys.readouterr().out
    assert "needs `statuses: write`" in output and "too few events" in output


def test_check_warns_of_a_workflow_that_cannot_wake_the_bot(checkout, capsys):
    main(["init"])
    path = checkout / ".github/workflows/trunkwright.yml"
    path.write_text(path.read_text().replace("wake-at", "other"))
    assert main(["check"]) == 0 and "has no `wake` job" in capsys.readouterr().out


@pytest.mark.parametrize(
    "config, files, status, said",
    [
        ("code_owners: true", {"CODEOWNERS": "* @a\n* nobody\n"}, 1, "CODEOWNERS:2: "),
        (
            "code_owners: true",
            {"CODEOWNERS": "* @a\n/gone/ @b\n"},
            0,
            "CODEOWNERS:2: warning: `/gone/` matches no file",
        ),
        ("code_owners: true", {}, 0, f"{CONFIG}:1: warning: no file has an owner"),
        (
            "optional_checks: [lint]",
            {
                ".github/merge_rules.yaml": "- {name: A, patterns: a, approved_by: a,"
                " mandatory_checks_name: [lint]}"
            },
            1,
            f"{CONFIG}:1: `lint` cannot be optional",
        ),
        ("labeler: true", {}, 1, f"{CONFIG}:1: `labeler` needs .github/labeler.yml"),
        (
            "labeler: true",
            {".github/labeler.yml": "docs:\n- changed-file: docs/**\n"},
            1,
            ".github/labeler.yml:2: ",
        ),
    ],
)
def test_check_reads_what_a_setting_depends_on_once_it_is_set(
    checkout, capsys, config, files, status, said
):
    write(checkout, files)
    assert main(["check"]) == 0 and said not in capsys.readouterr().out
    write(checkout, {CONFIG: config})
    assert main(["check"]) == status and said in capsys.readouterr().out
