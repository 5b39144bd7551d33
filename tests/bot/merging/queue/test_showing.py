"""Where people see the line."""

import json

from tests.support.queue_ci import QueueCi
from trunkwright._cli import main


def test_the_status_comment_has_the_place_the_run_and_an_estimate(repo):
    ci = QueueCi(repo, config="status_comment: true")
    first, second = ci.ready("a", "b", checks={"test": "pending"})
    repo.hub.clock.advance(minutes=29, seconds=30)
    for pr in (first, second):
        pr.set_check("test", "success"), pr.write("@bot merge")
    repo.deliver()
    run, status = ci.run_of(first, second), second.notice("status")
    assert "number 2 in the merge queue" in status and f"{run.sha}/checks" in status
    minute = int(status.partition(" UTC")[0][-2:])
    assert (minute - run.created_at.minute) % 60 in (29, 30)
    ci.finish(ci.run_of(first))
    repo.deliver()
    assert "number 1 in the merge queue" in second.notice("status")


def test_the_command_the_summary_and_the_command_line_show_it_whole(
    repo, monkeypatch, capsys
):
    ci, issue = QueueCi(repo), repo.open_issue()
    assert issue.comment("@bot queue") == "The merge queue is empty."
    ci.line("a", "b")
    table = issue.comment("@bot queue", by="stranger")
    assert "| 2 | #3 | [testing](" in table and "| 2 | #3 | [testing](" in repo.summary
    for name, value in repo.environment.items():
        monkeypatch.setenv(name, value)
    capsys.readouterr()
    requests = repo.requests_of(lambda: main(["queue"]))
    assert "| 2 | #3 | [testing](" in capsys.readouterr().out and len(requests) == 1
    assert main(["explain", "3", "--format", "json"]) == 0
    (reason,) = json.loads(capsys.readouterr().out)["waits"]
    assert (reason["kind"], reason["place"]) == ("in_queue", 2)


def test_with_no_queue_it_says_so(repo):
    assert "has no merge queue" in repo.open_issue().comment("@bot queue")
