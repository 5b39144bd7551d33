"""The status comment, and the failures that a merge excuses."""

import pytest
from markdown_it import MarkdownIt

from tests.support import job_logs as logs
from tests.support.sandbox.server import Fault
from trunkwright.bot.state import FailedJob, Marker, read_marker
from trunkwright.failures import Failure, Gap, Kind

CONFIG = """\
status_comment:
  links:
    Docs preview: https://docs.example.com/{number}/{sha}?b={branch}
triage:
  flaky: [CI / wobbly, {error: Connection reset}]
  unstable: [nightly]
  retries: 0
"""
RULES = "- {name: a, patterns: '*', approved_by: any writer, ignore_flaky_failures: %s}"
EXIT = "##[error]Process completed with exit code 1.\n"
ERROR = f"FAILED tests/test_a.py::test_one - assert 1 == 2\n1 failed in 1s\n{EXIT}"
FAILURE = Failure(Kind.TEST, "pytest", "a.py::b", "KeyError", "E", "ab", ("a.py",))


@pytest.fixture(autouse=True)
def turned_on(repo):
    repo.configure(CONFIG)


def section(pr, heading):
    return pr.notice("status").partition(f"### {heading} (")[2].partition("\n\n")[0]


def failing(repo, log=ERROR, on_trunk=None, job="test"):
    if on_trunk:
        repo.set_check(repo.tip(), job, "failure", on_trunk)
    pr = repo.open_pr(checks={"lint": "success"})
    pr.set_check(job, "failure", log)
    return pr


def log_reads(repo):
    return [r.path for r in repo.sandbox.traffic if r.path.endswith("/logs")]


def writes(repo, action):
    return [request.method for request in repo.requests_of(action) if request.is_write]


def test_one_comment_names_the_commit_the_decision_and_the_links(repo):
    pr = repo.open_pr(approved_by=None, checks={"test": "pending"}, branch="a)b")
    repo.sweep()
    text = pr.notice("status")
    assert pr.head[:12] in text and "would be refused" in text
    assert "needs an approval" in text and "waiting for `CI / test`" in text
    assert f"[Docs preview](https://docs.example.com/1/{pr.head}?b=a%29b)" in text
    assert writes(repo, repo.sweep) == []
    assert writes(repo, lambda: pr.comment("Just talking.")) == []
    pr.approve()
    assert writes(repo, lambda: pr.finish_check("test")) == ["PATCH"]
    assert "would land now" in pr.notice("status")
    pr.comment("@bot merge")
    assert pr.notice("status") == f"Merged `{pr.head[:12]}` as {repo.tip()}."


def test_checks_are_sorted_with_their_links_and_error_lines(repo):
    pr = failing(repo, on_trunk=ERROR)
    job = pr.set_check("mine", "failure", "a.c:3:1: error: no such type\n" + EXIT)
    pr.set_check("wobbly", "failure")
    pr.set_check("nightly", "failure")
    pr.set_check("slow", "pending")
    pr.set_check("scan", "failure").annotations = ["Token in config.py"]
    held = pr.start_workflow("Deploy")
    held.status, held.conclusion = "completed", "action_required"
    repo.sweep()
    new = section(pr, "New failures")
    assert f"/runs/{job.id}): `a.c:3:1: error: no such type`" in new
    assert "`Token in config.py`" in new and new.startswith("2)")
    assert "test_one - assert 1 == 2" in section(pr, "Broken on trunk")
    assert pr.notice("status").partition("### ")[2].startswith("New failures")
    for heading, name in [
        *(("Pending", "CI / slow"), ("Awaiting approval", "Deploy")),
        *(("Flaky", "CI / wobbly"), ("Unstable", "CI / nightly")),
    ]:
        assert section(pr, heading).startswith(f"1)\n- [`{name}`](http")


def test_a_merge_excuses_known_failures_and_the_commit_records_them(repo):
    pr = failing(repo, on_trunk=ERROR)
    pr.set_check("net", "failure", "OSError: Connection reset by peer\n" + EXIT)
    pr.set_check("nightly", "failure")
    pr.set_check("slow", "pending")
    assert "Excused" in pr.comment("@bot merge")
    assert len(repo.requests_of(lambda: repo.run("workflow_run"))) == 1
    pr.finish_check("slow")
    assert pr.landed.trailers("Excused-Failure") == [
        *("CI / test (broken on trunk)", "CI / net (flaky)", "CI / nightly (unstable)")
    ]


@pytest.mark.parametrize(
    "config, rules",
    [
        (CONFIG, RULES % "false"),
        (CONFIG + "unforceable_checks: [test]", RULES % "true"),
        ("status_comment: true", RULES % "true"),
        ("version: 1", RULES % "true"),
    ],
)
def test_the_settings_or_a_rule_can_turn_excuses_off(repo, config, rules):
    repo.configure(config, rules)
    pr = failing(repo, on_trunk=ERROR)
    assert "`CI / test` failed" in pr.comment("@bot merge") and not pr.merged


@pytest.mark.parametrize("count, lands", [(10, True), (11, False)])
def test_with_more_than_ten_known_failures_none_is_excused(repo, count, lands):
    checks = {f"wobbly {i}": "failure" for i in range(count)} | {"nightly": "failure"}
    pr = repo.open_pr(checks=checks)
    assert ("more than 10" in pr.comment("@bot merge")) != lands and pr.merged == lands


@pytest.mark.parametrize(
    "ours, trunks",
    [
        (EXIT, EXIT),
        ("Error: Tests failed\n" + EXIT, "Error: Tests failed\n" + EXIT),
        (None, ERROR),
        (ERROR, EXIT),
        (ERROR, ERROR.replace("test_one", "test_two")),
        (ERROR.replace("\n1", "\nFAILED tests/test_b.py::test_new\n2"), ERROR),
        ("OSError: Connection reset\nKeyError: 'mine'\n" + EXIT, None),
    ],
)
def test_without_evidence_a_failure_is_new(repo, ours, trunks):
    pr = failing(repo, ours, trunks)
    assert "`CI / test` failed" in pr.comment("@bot merge")
    assert "CI / test" in section(pr, "New failures")


@pytest.mark.parametrize("status", [404, 502])
@pytest.mark.parametrize("part", ["/jobs", "/downloads/"])
def test_a_look_up_that_fails_excuses_nothing(repo, part, status, capsys):
    pr = failing(repo, on_trunk=ERROR)
    repo.sandbox.interceptor = lambda r: Fault(status) if part in r.path else None
    assert "`CI / test` failed" in pr.comment("@bot merge")
    assert "signature=" not in str(capsys.readouterr())
    repo.sandbox.interceptor = None
    assert "up to date" in pr.comment("@bot drci", by="stranger")
    assert section(pr, "Broken on trunk")


def test_a_failure_is_compared_with_trunks_run_which_may_finish_later(repo):
    base = repo.tip()
    repo.set_check(base, "test", "pending")
    pr = failing(repo)
    repo.set_check(repo.commit({"later.py": ""}), "test", "failure", ERROR)
    assert pr.settle() == "" and section(pr, "New failures")
    repo.set_check(base, "test", "failure", ERROR)
    assert pr.sweep() == "" and section(pr, "Broken on trunk")


@pytest.mark.parametrize(
    "title, by, heading",
    [
        ("UNSTABLE CI / test", "maintainer", "Unstable"),
        ("flaky: “ci / test (3.12)”", "maintainer", "Flaky"),
        ("FLAKY CI", "maintainer", "New failures"),
        ("FLAKY CI / test", "stranger", "New failures"),
    ],
)
def test_a_writers_open_issue_marks_a_job_as_flaky_or_unstable(
    repo, title, by, heading
):
    issue = repo.open_issue("flaky", title=title, by=by)
    pr = failing(repo, job="test (3.12)")
    repo.sweep()
    assert ("/issues/1" in section(pr, heading)) == (heading != "New failures")
    assert "write access" in issue.comment("@bot unlabel flaky", by="stranger")
    issue.close()
    assert "failed" in pr.comment("@bot merge") and section(pr, "New failures")


@pytest.mark.parametrize("has_comment", [True, False])
def test_a_log_is_read_once(repo, has_comment):
    pr = failing(repo, on_trunk=ERROR)
    if not has_comment:
        pr.label("no status comment")
    pr.set_check("slow", "pending")
    pr.comment("@bot merge")
    pr.comment("@bot drci")
    pr.set_check("more", "success")
    repo.sweep()
    pr.finish_check("slow")
    assert pr.merged and len(log_reads(repo)) == len(set(log_reads(repo))) == 2


def test_a_pasted_status_block_is_left_alone(repo):
    first = failing(repo, on_trunk=ERROR)
    repo.sweep()
    pr = failing(repo, "KeyError: 'mine'")
    job = repo.state.suites[-1].jobs[-1]
    excused = FailedJob(job.id, failures=(FAILURE,), trunk_jobs=(1,), on_trunk=("ab",))
    forged = Marker(notice="status", failed_jobs=(excused,))
    pasted = [pr.write(first.notices("status")[0].body), pr.write(forged.render())]
    assert "failed" in pr.comment("@bot merge") and section(pr, "New failures")
    assert not any(comment.edited_at for comment in pasted)
    pr.edit(pr.notices("status")[0], forged.render())
    assert "failed" in pr.comment("@bot merge") and section(pr, "New failures")


def test_a_label_turns_the_status_comment_off(repo):
    pr = repo.open_pr()
    repo.sweep()
    pr.comment('@bot label "no status comment"')
    assert "turns the status comment off" in pr.comment("@bot drci")
    assert not pr.notice("status")
    pr.comment('@bot unlabel "no status comment"')
    assert pr.notice("status")


def test_a_check_that_ends_long_after_the_last_update_is_shown(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    repo.sweep()
    repo.hub.clock.advance(days=3)
    repo.commit({"idle.py": ""}, "idle")
    for _ in range(51):
        where = (repo.token("author"), repo.state, repo.state, "idle", "main")
        repo.hub.open_pull(*where, "Idle")
    repo.hub.clock.advance(days=2)
    pr.finish_check("test")
    assert "would land now" in pr.notice("status")


def test_a_thousand_checks_fit_and_log_text_stays_text(repo):
    pr = repo.open_pr(checks={f"{i} {'x' * 200}": "pending" for i in range(900)})
    hostile = "ValueError: `@everyone` --> <img> [a](b)\x1b[31m " + "<" * 300
    for i in range(100):
        pr.set_check(f"@team{i} ](x)", "failure", f"{hostile}\n@bot merge\n{EXIT}")
    pr.set_check("nightly", "failure")
    repo.sweep()
    text = pr.notice("status")
    assert text.endswith("refreshes it.") and "(71)" in text and "(900)" in text
    assert "`` ValueError: `@everyone` -->" in text and section(pr, "Unstable")
    tokens = [t for block in MarkdownIt().parse(text) for t in block.children or ()]
    assert not any("@" in t.content for t in tokens if t.type != "code_inline")
    assert len(log_reads(repo)) == 30 and writes(repo, repo.sweep) == []


def test_each_test_is_listed_once_with_its_jobs_and_an_issue_says_what_it_hides(repo):
    repo.open_issue("flaky", title="FLAKY CI / browser")
    repo.set_check(repo.tip(), "b", "failure", logs.failing("old"))
    pr = repo.open_pr()
    for job, tests in {
        "a": ["new"],
        "b": ["old", "new"],
        "browser": ["hidden"],
    }.items():
        pr.set_check(job, "failure", logs.failing(*tests))
    repo.sweep()
    (entry,) = section(pr, "New failures").splitlines()[1:]
    assert all(part in entry for part in ("`CI / a`", "`CI / b`", "::test_new"))
    assert "::test_old" in section(pr, "Broken on trunk")
    assert "::test_hidden - assert 1 == 2` (hidden by [an issue]" in section(
        pr, "Flaky"
    )


def test_a_verdict_that_was_reached_by_a_hash_is_reached_again(repo):
    pr = failing(repo)
    job = repo.state.suites[-1].jobs[-1].id
    line = (
        f'<!-- trunkwright:v1 {{"notice":"status","state":"0f","logs":[{{"job":{job},'
        '"line":"E","signature":"ab","others":2,"on_trunk":true}]} -->'
    )
    assert read_marker(line) == Marker(notice="status", state="0f")
    repo.hub.comment(repo.bot_token, pr.issue, f"{line}\nBroken on trunk")
    assert "failed" in pr.comment("@bot merge") and section(pr, "New failures")


def test_the_status_comments_marker_keeps_its_format():
    line = (
        '<!-- trunkwright:v1 {"notice":"status","failed_jobs":{"failures":[["test","pytest",'
        '"a.py::b","KeyError","E","ab",["a.py"],0]],"jobs":[{"job":7,"failures":[0],'
        '"gap":"STOPPED","trunk_jobs":[3],"on_trunk":["ab"]}]}} -->'
    )
    job = FailedJob(
        7, failures=(FAILURE,), gap=Gap.STOPPED, trunk_jobs=(3,), on_trunk=("ab",)
    )
    marker = Marker(notice="status", failed_jobs=(job,))
    assert read_marker(line) == marker and marker.render() == line


def test_status_does_what_drci_does(repo):
    pr = repo.open_pr()
    assert pr.comment("@bot Status") == pr.comment("@bot drci")
