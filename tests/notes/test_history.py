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
