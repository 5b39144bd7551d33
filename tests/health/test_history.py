"""What `health` reads from git alone."""

import json
import subprocess
import time

import pytest

from tests.support.job_logs import failing
from tests.support.programs import clone, git, write
from tests.support.sandbox.store import GIT_ENV
from trunkwright._cli import main

HOUR, DAY = 3600, 86_400
URL = "https://example.com/example/project/pull"
BY_PYTORCHBOT = (
    f"Pull Request resolved: {URL}/%d\nApproved by: https://example.com/ada\n"
)


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    for name in ("GITHUB_TOKEN", "GITHUB_REPOSITORY"):
        monkeypatch.delenv(name, raising=False)
    (folder := tmp_path / "work").mkdir()
    git(folder, "init", "--quiet", "--initial-branch=main")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def page(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main(["health", *arguments]) == 0
        return capsys.readouterr().out

    return run


@pytest.fixture
def report(page):
    return lambda *arguments: json.loads(page("--format", "json", *arguments))


def commit(message, ago=0, *command):
    when = f"@{int(time.time()) - ago} +0000"
    identity = ("-c", "user.name=author", "-c", "user.email=author@example.com")
    command = command or ("commit", "--allow-empty", "--cleanup=verbatim")
    environment = GIT_ENV | {"GIT_COMMITTER_DATE": when}
    subprocess.run(
        ["git", *identity, *command, "-qm", message], env=environment, check=True
    )
    return git(None, "rev-parse", "HEAD")


def total(report, kind):
    return sum(day[kind] for day in report["history"]["days"])


def test_it_reads_back_what_the_bot_wrote(repo, tmp_path, monkeypatch, report, page):
    repo.configure("triage: true")
    forced = repo.open_pr(checks={"test": "failure", "gpu": "pending"}, title="Hurry")
    forced.comment('@bot merge -f "the runner is down"', "maintainer")
    ignored = repo.open_pr(checks={"test": "failure"})
    ignored.comment('@bot merge -i "it is unrelated"', "maintainer")
    retried = repo.open_pr()
    retried.set_check("test (3.12)", "failure", failing("sum"))
    retried.comment("@bot merge")
    retried.finish_check("test (3.12)")
    pushed = repo.commit({"by_hand": ""})
    forced.comment('@bot revert -m "it broke the GPU" -c ignoredsignal', "maintainer")
    monkeypatch.chdir(clone(repo.sandbox, tmp_path / "clone"))
    found = report()
    history = found["history"]
    (merge,), (revert,) = history["forced"], history["reverts"]
    assert (merge["by"], merge["reason"]) == ("maintainer", "the runner is down")
    assert (
        merge["skipped"] == ["CI / test (failed)", "CI / gpu (pending)"]
        and merge["was_reverted"]
    )
    assert (revert["reason"], revert["classification"]) == (
        "it broke the GPU",
        "ignoredsignal",
    )
    assert revert["reverted_commit"] == merge["commit"] == forced.issue.merge_commit
    assert [(p["check"], p["why"], p["reason"]) for p in history["passed_over"]] == [
        ("CI / test (3.12)", "retried", None),
        ("CI / test", "merge -i", "it is unrelated"),
    ]
    assert [test["test"] for test in found["flaky_tests"]] == [
        "tests/test_sum.py::test_sum"
    ]
    assert (
        history["around_the_bot"][0]["commit"] == pushed
        and len(history["around_the_bot"]) == 2
    )
    assert [total(found, kind) for kind in ("merges", "forced", "reverts")] == [3, 1, 1]
    assert found["format"] == 1 and found["ci"] is None
    # The clone's address has a token in it.
    assert all(
        "sandbox-" not in page("--format", name)
        for name in ("markdown", "json", "html")
    )


def test_a_matrixs_values_are_no_tests_and_no_causes(report):
    commit(
        "Add it (#1)\n\nRetried-Check: CI / test (unit-tests, 3.12)\n"
        "Excused-Failure: CI / test (a (b)) (broken on trunk)\nTrunkwright-Format: 1\n"
    )
    found = report()
    assert found["flaky_tests"] == [] and [
        (p["check"], p["why"]) for p in found["history"]["passed_over"]
    ] == [
        ("CI / test (unit-tests, 3.12)", "retried"),
        ("CI / test (a (b))", "broken on trunk"),
    ]


def test_a_descriptions_words_are_no_trailers(report):
    commit("One (#1)\n\nForced-by: ada\nForce-Reason: none\n")
    commit(
        f"Two (#2)\n\nForced-by: ada\n\nPull-Request: {URL}/2\nTrunkwright-Format: 1\n"
    )
    assert report()["history"]["forced"] == []


def test_pytorchbots_merges_and_reverts(report):
    old = commit(f"Old (#1)\n\n{BY_PYTORCHBOT % 1}", 40 * DAY)
    commit(f"New (#2)\n\n{BY_PYTORCHBOT % 2}", 2 * DAY)
    commit("Imported (#3)\n\nDifferential Revision: D1\n", 2 * DAY)
    commit(
        f'Revert "Old (#1)"\n\nThis reverts commit {old}.\n\nReverted {URL}/1 on behalf of'
        f" https://example.com/ada due to it broke\nROCm ([comment]({URL}/1#issuecomment-1))\n",
        DAY,
    )
    history = report()["history"]
    (revert,) = history["reverts"]
    assert (history["bot"], revert["by"], revert["reason"]) == (
        "pytorchbot",
        "ada",
        "it broke\nROCm",
    )
    assert round(revert["seconds"] / DAY) == 39
    assert [each["pull_request"] for each in history["around_the_bot"]] == [3]


def test_githubs_button_with_squashes_and_merge_commits(report):
    def merge(branch, title, number, ago):
        git(None, "checkout", "--quiet", "-b", branch)
        commit("Work in progress", ago)
        git(None, "checkout", "--quiet", "main")
        message = f"Merge pull request #{number} from ada/{branch}\n\n{title}"
        return commit(message, ago, "merge", "--no-ff", branch)

    pushed = commit("Start", 9 * HOUR)
    squashed = commit("Squashed (#1) \r\n\r\nText\r\n", 8 * HOUR)
    merged = merge("topic", "Merged", 2, 7 * HOUR)
    commit(
        'Revert "Squashed" (#3)\n\nReverts example/project#1\n\ncc @ada\n\nIt leaks.\n',
        5 * HOUR,
    )
    merge("revert-2-topic", 'Revert "Merged"', 4, HOUR)
    found = report()
    assert [
        (r["reverted_commit"], round(r["seconds"] / HOUR), r["reason"])
        for r in found["history"]["reverts"]
    ] == [
        (merged, 6, None),
        (squashed, 3, "It leaks."),
    ]
    assert total(found, "merges") == 2 and found["history"]["bot"] is None
    assert [each["commit"] for each in found["history"]["around_the_bot"]] == [pushed]


def test_nothing_went_around_the_bot_before_it_was_adopted(work, report):
    commit("Before")
    write(work, {".github/trunkwright.yml": ""})
    git(work, "add", "--all")
    commit("Adopt the bot")
    after = commit("After (#1)")
    assert [each["commit"] for each in report()["history"]["around_the_bot"]] == [after]


@pytest.mark.parametrize(
    "since, merges", [("12h", 1), ("30d", 2), (" 6 Weeks", 3), ("2001-01-01", 4)]
)
def test_since_chooses_the_period(report, since, merges):
    for ago in (400 * DAY, 35 * DAY, DAY, HOUR):
        commit("Merge (#1)", ago)
    assert total(report("--since", since), "merges") == merges


@pytest.mark.parametrize(
    "since", ["30", "yesterday", "0d", "99999y", "2999-01-01", "01/02/2026"]
)
def test_a_period_that_is_unclear_is_refused(capsys, since):
    assert main(["health", "--since", since]) == 2
    assert "--since" in capsys.readouterr().err


@pytest.mark.parametrize(
    "name, start", [("a.HTML", "<!doctype"), ("a.json", "{"), ("a.txt", "# Health")]
)
def test_an_empty_repository_has_a_page_in_the_format_of_the_file(
    work, page, name, start
):
    assert page("--output", name) == "" and (work / name).read_text().startswith(start)


def test_a_place_that_will_not_do_is_named(tmp_path, monkeypatch, capsys):
    assert (
        main(["health", "--output", "missing/a.html"])
        == main(["health", "--issue"])
        == 2
    )
    monkeypatch.chdir(tmp_path)
    assert main(["health"]) == 2
    errors = capsys.readouterr().err
    assert "folder does not exist" in errors and "not a git repository" in errors


def test_it_says_what_the_checkout_lacks(work, tmp_path, monkeypatch, page):
    commit("One", 3 * DAY), commit("Two", 2 * DAY)
    assert "before this period" in page("--since", "1d")
    git(None, "clone", "--quiet", "--depth=1", work.as_uri(), tmp_path / "shallow")
    monkeypatch.chdir(tmp_path / "shallow")
    assert "The clone is shallow" in page()


@pytest.mark.parametrize(
    "origin, url",
    [
        ("git@example.com:a/b.git", "https://example.com/a/b"),
        ("ssh://git@example.com:22/a/b", "https://example.com/a/b"),
        ("https://x:secret@example.com:8443/a/b.git/", "https://example.com:8443/a/b"),
        ("repos/a/b", None),
    ],
)
def test_links_follow_the_remote(work, report, origin, url):
    git(work, "remote", "add", "origin", origin)
    assert report()["url"] == url


def test_a_title_stays_text_in_markdown(page):
    commit("@ada | `fix` <b> #1")
    assert "| `` @ada \\| `fix` <b> #1 `` |" in page()
