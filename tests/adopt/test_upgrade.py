"""`trunkwright init --upgrade`."""

import json
import shutil

import pytest
import yaml

from tests.support.adopt.files import (
    ACTION_FILE,
    ARCHIVE,
    BOT,
    CI,
    CONFIG,
    FOLDER,
    JOBS,
    LINT,
    PINNED,
    RULES,
    SCHEMA,
    VARIANTS,
    bot_workflow,
    contents,
    edit,
    write_older,
)
from tests.support.programs import call, program, write
from trunkwright._cli import main
from trunkwright.adopt._triggers import follow

COMMIT = "0123456789" * 4
BOT_STEP = "      - uses: ./.github/actions/trunkwright"
TOKEN = "${{ secrets.TRUNKWRIGHT_TOKEN || github.token }}"
APP_STEP = "      - uses: actions/create-github-app-token@v2\n        id: app\n"
WEB = {".github/workflows/web.yml": f"name: Web++\non: pull_request\n{JOBS}"}


@pytest.fixture
def upgrade(checkout, capsys):
    """Returns what it printed, after seeing that a second upgrade changes nothing."""

    def run(*arguments, status=0):
        capsys.readouterr()
        assert main(["init", "--upgrade", *arguments]) == status
        output, files = capsys.readouterr().out, contents(checkout)
        assert main(["init", "--upgrade"]) == status and contents(checkout) == files
        assert ("up to date" in capsys.readouterr().out) == (status == 0)
        return output

    return run


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_older_releases_files_become_what_init_writes_today(
    checkout, upgrade, variant
):
    write_older(checkout, variant)
    old = contents(checkout)
    output = upgrade()
    assert f"--- a/{BOT}\n+++ b/{BOT}\n" in output and "\n+  issues:\n" in output
    upgraded = contents(checkout)
    for path in (CONFIG, RULES):
        assert upgraded.pop(path) == old[path]
    shutil.rmtree(checkout / ".github")
    (checkout / ".lintrunner.toml").unlink(missing_ok=True)
    write(checkout, CI)
    main(["init", *VARIANTS[variant]])
    fresh = contents(checkout)
    assert upgraded == {p: fresh[p] for p in fresh.keys() - {CONFIG, RULES}}


def test_the_users_own_changes_are_kept(checkout, upgrade):
    write_older(checkout)
    write(checkout, WEB)
    edit(checkout / CONFIG, '["@bot"]', '["@bot", "@lander"]')
    for old, new in [
        ("7,37 * * * *", "0 * * * *"),
        ('      - "CI"\n', "      - CI # the slow one\n      - Elsewhere\n"),
        ("'@bot')", "'@bot') || contains(github.event.comment.body, '@mine')"),
        (
            "    runs-on: ubuntu-latest",
            "    # Ours are free.\n    runs-on: self-hosted",
        ),
        ("3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1", "v8"),
        (BOT_STEP, APP_STEP + BOT_STEP),
        (TOKEN, "${{ steps.app.outputs.token }}\n      - uses: example/chat@v1"),
    ]:
        edit(checkout / BOT, old, new)
    edit(checkout / ACTION_FILE, '"3.12"', '"3.13"')
    assert "new jobs: `wake`, `doctor`" in upgrade()
    workflow, text = bot_workflow(checkout), (checkout / BOT).read_text()
    assert workflow["on"]["schedule"] == [{"cron": "0 * * * *"}]
    followed = workflow["on"]["workflow_run"]["workflows"]
    assert followed == ["trunkwright relay", "CI", "Elsewhere", r"Web\+\+"]
    job = workflow["jobs"]["bot"]
    assert all(f"'@{name}'" in job["if"] for name in ("bot", "mine", "lander"))
    assert job["runs-on"] == "self-hosted" and "!= 'doctor'" in job["if"]
    assert job["steps"][0]["uses"] == "actions/checkout@v8"
    assert [step.get("id") for step in job["steps"]] == [None, "app", "bot", None]
    assert job["steps"][2]["with"] == {"token": "${{ steps.app.outputs.token }}"}
    assert "# the slow one" in text and "# Ours are free." in text
    assert list(workflow["jobs"]) == ["bot", "wake", "doctor"]
    assert '"3.13"' in (checkout / ACTION_FILE).read_text()


def test_steps_and_jobs_added_at_the_end_stay_where_they_belong(checkout, upgrade):
    write_older(checkout)
    mine = "      - run: echo done\n  mine:\n    runs-on: x\n    steps: [{run: ls}]"
    edit(checkout / BOT, f"{TOKEN}\n", f"{TOKEN}\n{mine}")
    upgrade()
    jobs = bot_workflow(checkout)["jobs"]
    assert jobs["bot"]["steps"][-1] == {"run": "echo done"}
    assert jobs.keys() == {"bot", "mine", "wake", "doctor"}


@pytest.mark.parametrize(
    "old, new, said",
    [
        ("# The Trunkwright bot. Keep", "# Our bot. Keep", "line 1\n"),
        (
            "  check_suite:",
            "  issues:\n    types: [opened]\n  check_suite:",
            "meet at on.issues",
        ),
        ("jobs:", "jobs: [", "not valid YAML"),
    ],
)
def test_a_change_that_cannot_be_kept_is_named_and_its_file_left_alone(
    checkout, upgrade, old, new, said
):
    write_older(checkout)
    edit(checkout / BOT, old, new)
    before = contents(checkout)[BOT]
    output = upgrade(status=1)
    assert f"left   {BOT}" in output and said in output
    assert contents(checkout)[BOT] == before and (checkout / ARCHIVE).exists()
    edit(checkout / BOT, new, old)
    upgrade()
    assert "wake" in bot_workflow(checkout)["jobs"]


@pytest.mark.parametrize("command", ["init --upgrade", "init --notes"])
def test_files_with_no_record_are_named_and_nothing_changes(checkout, capsys, command):
    write_older(checkout, "lint-notes")
    (checkout / SCHEMA).unlink()
    before = contents(checkout)
    assert main(command.split()) == 1 and contents(checkout) == before
    named = capsys.readouterr().err.partition("are kept.")[2].split()
    assert {BOT, LINT, FOLDER, ".lintrunner.toml"} <= set(named)
    call("rm", "-r", *named, cwd=checkout)
    assert main(["init", "--lint", "--notes"]) == 0
    assert "wake" in bot_workflow(checkout)["jobs"]
    assert all(contents(checkout)[path] == before[path] for path in (CONFIG, RULES))


def test_settings_without_a_schema_line_get_one(checkout, upgrade):
    write_older(checkout)
    write(checkout, {CONFIG: "version: 1\n"})
    upgrade()
    line, rest = (checkout / CONFIG).read_text().split("\n", 1)
    assert line.startswith("# yaml-language-server:") and rest == "version: 1\n"


def test_a_workflow_with_bare_crs_is_upgraded(checkout, upgrade):
    write_older(checkout)
    write(checkout, {BOT: (checkout / BOT).read_text().replace("\n", "\r")})
    upgrade()
    assert "wake" in bot_workflow(checkout)["jobs"]
    assert b"\n" not in contents(checkout)[BOT]


def test_files_saved_on_windows_upgrade_alike_and_keep_their_form(checkout, upgrade):
    def on_windows(content):
        return "\ufeff".encode() + content.replace(b"\n", b"\r\n")

    write_older(checkout, variant="lint-notes")
    old = contents(checkout)
    upgrade()
    clean = contents(checkout)
    shutil.rmtree(checkout / ".github")
    del old[ARCHIVE]
    write(checkout, {path: on_windows(text).decode() for path, text in old.items()})
    upgrade()
    assert contents(checkout) == {
        path: on_windows(text) if path in old else text for path, text in clean.items()
    }


def test_a_later_release_needs_only_what_the_repository_stores(checkout, upgrade):
    """Here the repository stands for one that an unknown release set up."""
    main(["init"])
    today = (checkout / BOT).read_text()
    for path in (BOT, SCHEMA):
        edit(checkout / path, "timeout-minutes: 30", "timeout-minutes: 20")
    edit(checkout / BOT, "timeout-minutes: 10", "timeout-minutes: 11")
    upgrade()
    assert (checkout / BOT).read_text() == today.replace("minutes: 10", "minutes: 11")


@pytest.mark.parametrize(
    "path, old, new, said",
    [
        (SCHEMA, '"format": 1', '"format": 2', "a later Trunkwright"),
        (SCHEMA, "{", "<<<<<<<", "restore it from git"),
        (CONFIG, "handles:", "handels:", "trunkwright.yml:7: unknown key"),
    ],
)
def test_what_cannot_be_read_stops_the_upgrade_before_it_writes(
    checkout, capsys, path, old, new, said
):
    main(["init"])
    write(checkout, WEB)
    edit(checkout / path, old, new)
    before = contents(checkout)
    assert main(["init", "--upgrade"]) == 1 and said in capsys.readouterr().err
    assert contents(checkout) == before


def test_without_an_earlier_init_there_is_nothing_to_upgrade(checkout, capsys):
    assert main(["init", "--upgrade"]) == 2 and not contents(checkout)
    assert "run `trunkwright init`" in capsys.readouterr().err


def test_deleted_files_and_the_projects_own_lintrunner_are_left(checkout, upgrade):
    write_older(checkout, variant="lint-notes")
    for path in (BOT, CONFIG, RULES):
        (checkout / path).unlink()
    write(checkout, {".lintrunner.toml": "[[linter]]"})
    upgrade()
    assert not {BOT, CONFIG, RULES} & contents(checkout).keys()
    assert (checkout / ".lintrunner.toml").read_text() == "[[linter]]"
    assert b"task: lint" in contents(checkout)[LINT]


def test_lint_added_with_the_upgrade_wakes_the_bot(checkout, upgrade):
    write_older(checkout)
    upgrade("--lint")
    assert "Lint" in bot_workflow(checkout)["on"]["workflow_run"]["workflows"]
    assert b"task: lint" in contents(checkout)[LINT]


@pytest.mark.parametrize(
    "listed", ["[a]", "[]", "[\n        a, # x\n      ]", "\n    - a # x\n    # y"]
)
def test_a_workflow_is_added_to_a_list_in_any_style(listed):
    text = f"on:\n  workflow_run:\n    workflows: {listed}\n  status:\n"
    on = yaml.load(follow(text, ["a", "b: c"]), yaml.BaseLoader)["on"]
    assert on == {"workflow_run": {"workflows": ["a", "b: c"]}, "status": ""}


def test_a_pinned_action_moves_to_the_installed_commit(
    checkout, upgrade, installed_from
):
    write_older(checkout, variant="action")
    edit(checkout / BOT, PINNED, f"{PINNED} # v1.0")
    edit(checkout / BOT, f"{TOKEN}\n", f"{TOKEN}\n      - uses: example/chat@v1\n")
    installed_from("https://github.com/Example/tools.git", COMMIT)
    upgrade()
    texts = b"".join(contents(checkout).values()).decode()
    assert texts.count(f"/bot@{COMMIT}\n") == 3 and f"/lint@{COMMIT}\n" in texts
    assert texts.count("@v1") == 1 and "example/chat@v1" in texts


def test_an_action_of_another_repository_moves_only_when_told(
    checkout, upgrade, installed_from
):
    write_older(checkout, variant="action")
    installed_from("https://github.com/stranger/tools", COMMIT)
    assert "`--action example/tools/.github/actions/bot@COMMIT`" in upgrade()
    assert bot_workflow(checkout)["jobs"]["bot"]["steps"][0]["uses"] == PINNED
    upgrade("--action", f"{PINNED}.2")
    assert bot_workflow(checkout)["jobs"]["bot"]["steps"][0]["uses"] == f"{PINNED}.2"


def test_a_stored_action_can_be_traded_for_a_published_one(checkout, upgrade):
    main(["init", "--lint"])
    assert f"no workflow uses {FOLDER}" in upgrade("--action", PINNED)
    (step,) = bot_workflow(checkout)["jobs"]["bot"]["steps"]
    assert step["uses"] == PINNED and b"task:" not in contents(checkout)[LINT]


def test_the_issues_trigger_follows_the_freeze_label(checkout, upgrade, capsys):
    main(["init"])
    first = contents(checkout)[BOT]
    for label, literal in [
        ("don't ship", "'don''t ship'"),
        ("${{ secrets.X }}'\n", None),
        (None, None),
        ("merge blocking", "'merge blocking'"),
    ]:
        write(checkout, {CONFIG: f"freeze_label: {json.dumps(label)}\n"})
        assert main(["check"]) == 0 and "init --upgrade" in capsys.readouterr().out
        upgrade()
        assert main(["check"]) == 0 and "warning" not in capsys.readouterr().out
        workflow = bot_workflow(checkout)
        condition = workflow["jobs"]["bot"]["if"]
        assert ("issues" in workflow["on"]) == ("'issues'" in condition) == bool(label)
        assert "${{" not in condition and (not literal or condition.count(literal) == 2)
        call(program("actionlint"), "-shellcheck=", BOT, cwd=checkout)
    assert contents(checkout)[BOT] == first


def test_a_lost_issues_trigger_is_reported_and_put_back(checkout, upgrade, capsys):
    main(["init"])
    first = contents(checkout)
    lines = (checkout / BOT).read_text().splitlines(keepends=True)
    at = lines.index("  issues:\n")
    write(checkout, {BOT: "".join(lines[: at - 1] + lines[at + 2 :])})
    assert main(["check"]) == 0 and "merge freeze" in capsys.readouterr().out
    upgrade()
    assert contents(checkout) == first
