"""The examples in the bot's pages are true. tests/support/docs/player.py has their forms."""

import re

import pytest

from tests.support.docs.pages import (
    TROUBLESHOOTING,
    Example,
    examples,
    inline,
    pages_in,
)
from tests.support.docs.player import Player, is_conversation, stories
from trunkwright._cli import main

EXAMPLES = {
    page: examples(page)
    for page in (
        *pages_in("docs/bot"),
        "docs/cli.md",
        "docs/formats.md",
        "docs/packages.md",
    )
} | {
    TROUBLESHOOTING: examples(TROUBLESHOOTING, "The bot"),
    "README.md": list(filter(is_conversation, examples("README.md"))),
}
# A file that stands alone has nothing to play. `check` reads it, below.
STORIES = [
    story
    for shown in EXAMPLES.values()
    for story in stories(shown)
    if story[1:] or not story[0].path
]
NOT_UNDERSTOOD = "Nothing was done"


@pytest.fixture
def player(repo, tmp_path, monkeypatch):
    return Player(repo, tmp_path, monkeypatch)


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story[0].where)
def test_commands_and_conversations_go_as_shown(player, story):
    player.play(story)


@pytest.mark.parametrize(
    "text",
    [
        "author: @bot cancel\nbot: Merged ...\n",
        "author: @bot cancel\nbot: ...\nauthor: @bot cancel\n",
        "author: @bot cancel\nbot: ...\nbot: ...\n",
    ],
    ids=["another reply", "a reply left out", "a reply too many"],
)
def test_a_conversation_that_has_drifted_fails(player, text):
    with pytest.raises(AssertionError, match="page.md:7"):
        player.play([Example("page.md:7", "text", "", text)])


@pytest.mark.parametrize("page", EXAMPLES)
def test_each_yaml_example_is_a_file_that_check_accepts(
    page, tmp_path, monkeypatch, capsys
):
    """A page's files are checked together, since a config may name a workflow."""
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.chdir(tmp_path)
    for example in EXAMPLES[page]:
        if example.language == "yaml" or example.path:
            assert example.path, f"the YAML at {example.where} names no file"
            file = tmp_path / example.path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(example.text)
            capsys.readouterr()
            assert main(["check"]) == 0, capsys.readouterr().out
    # A config may also name a workflow that the page does not show.
    warned = re.findall(r"warning: (\S+)", capsys.readouterr().out)
    shown = {file.name for file in tmp_path.rglob("*.yml")}
    assert [word for word in warned if word in shown or ".yml" not in word] == []


def test_each_command_in_the_text_is_understood_or_is_the_helps_synopsis(repo):
    texts = []
    for page, shown in EXAMPLES.items():
        texts += inline(page, "code_inline")
        texts += (line for e in shown for line in e.text.splitlines())
    commands = sorted({text for text in texts if text.startswith("@bot ")})
    issue = repo.open_issue()
    assert NOT_UNDERSTOOD in issue.comment("@bot merge --no-such-flag")
    help_text = issue.comment("@bot help")
    typed = [command for command in commands if f"`{command}`" not in help_text]
    assert typed
    for command in typed:
        issue.write(command, by="maintainer")
    replies = issue.sweep()
    assert len(issue.replies) == len(typed) + 2 and NOT_UNDERSTOOD not in replies
