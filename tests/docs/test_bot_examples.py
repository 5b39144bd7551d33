"""The examples in the bot's pages are true. tests/docs/player.py has their forms."""

import re

import pytest

from tests.docs.pages import ROOT, Example, examples, tokens
from tests.docs.player import Player, is_conversation, path_of, stories
from trunkwright._cli import main

TROUBLESHOOTING = ROOT / "docs/troubleshooting.md"
BOT_PAGES = [
    *sorted(ROOT.glob("docs/bot/*.md")),
    *(ROOT / "docs/cli.md", ROOT / "docs/formats.md", TROUBLESHOOTING),
]
README = ROOT / "README.md"
NOT_UNDERSTOOD = "Nothing was done"


def _case(page, line, value):
    return pytest.param(value, id=f"{page.name}:{line}")


def _stories():
    for page in BOT_PAGES:
        for story in stories(page):
            if story[1:] or not path_of(story[0]):
                yield _case(page, story[0].line, story)
    for example in filter(is_conversation, examples(README)):
        yield _case(README, example.line, [example])


def _inline(page, kind):
    children = (child for block in tokens(page) for child in block.children or ())
    return [child.content for child in children if child.type == kind]


@pytest.fixture
def player(repo, tmp_path, monkeypatch, capsys):
    return Player(repo, tmp_path, monkeypatch, capsys)


@pytest.mark.parametrize("story", list(_stories()))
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
    with pytest.raises(AssertionError):
        player.play([Example(1, "text", "", text)])


@pytest.mark.parametrize("page", BOT_PAGES, ids=lambda page: page.name)
def test_each_yaml_example_is_a_file_that_check_accepts(
    page, tmp_path, monkeypatch, capsys
):
    """A page's files are checked together, since a config may name a workflow."""
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.chdir(tmp_path)
    for example in examples(page):
        if example.language == "yaml":
            assert path_of(example), f"the YAML at line {example.line} names no file"
            file = tmp_path / path_of(example)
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
    for page in BOT_PAGES:
        texts += _inline(page, "code_inline")
        texts += (line for e in examples(page) for line in e.text.splitlines())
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


def test_each_message_that_troubleshooting_quotes_is_in_the_source():
    """A quote may leave out the parts that vary, with `...`."""
    files = (*ROOT.glob("toolkit/**/*.py"), *ROOT.glob("symbolics/**/*.py"))
    source = "".join(file.read_text() for file in files)
    # A long message is written as adjacent strings, one to a line.
    wording = re.sub(r"""["']\n +f?["']""", "", source)
    texts = _inline(TROUBLESHOOTING, "text")
    quotes = [quote for text in texts for quote in re.findall('"(.+?)"', text)]
    parts = [part.strip() for quote in quotes for part in quote.split("...")]
    assert parts and [part for part in parts if part not in wording] == []
