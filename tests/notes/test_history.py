"""The range of commits that is read."""

import pytest

from trunkwright._cli import main


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["v9..main"], "no commit, branch or tag 'v9'"),
        (["v1..--output=x"], "no commit, branch or tag '--output=x'"),
        (["v1...main"], "two dots"),
        ([], "name a range"),
        (["--draft", "--format=json"], "Markdown"),
    ],
)
def test_a_bad_range_is_named(history, capsys, arguments, message):
    assert main(["notes", *arguments]) == 2 and message in capsys.readouterr().err


def test_a_shallow_clone_is_refused(history, tmp_path, monkeypatch, capsys):
    history.commit("More")
    history.git("clone", "--quiet", "--depth=1", f"file://{tmp_path}", "shallow")
    monkeypatch.chdir("shallow")
    assert main(["notes", "v1..main"]) == 1 and "--unshallow" in capsys.readouterr().err


def test_long_messages_arrive_whole(history):
    for number in (1, 2, 3):
        note = f"Größe {number} " * 6000
        history.commit(f"Fix it (#{number})\r\n\r\nRelease note: {note}\r\n")
    notes = history.notes()
    assert [notes.count(f"Größe {number}") for number in (1, 2, 3)] == [6000] * 3
    assert "\r" not in notes and "\ufffd" not in notes


def test_a_history_that_git_cannot_read_gives_no_notes(history, tmp_path, capsys):
    lost = history.commit("Lost")
    history.commit("Later"), history.commit("Last")
    (tmp_path / ".git/objects" / lost[:2] / lost[2:]).unlink()
    assert main(["notes", "v1..main"]) == 1
    out, err = capsys.readouterr()
    assert not out and "git log failed" in err and lost in err
