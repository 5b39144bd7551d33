"""From a line of a comment to a typed command."""

import random

import pytest

from trunkwright.bot.commands import Label, Mistake
from trunkwright.bot.commands._grammar import Word, quote, split
from trunkwright.bot.features import FEATURES
from trunkwright.bot.features.backport._backport import CherryPick
from trunkwright.bot.features.help._feature import Help
from trunkwright.bot.features.rebase._feature import Rebase
from trunkwright.bot.features.revert._feature import Revert
from trunkwright.bot.merging._commands import Cancel, Merge
from trunkwright.bot.text import command_lines

parse = FEATURES.grammar.parse


@pytest.mark.parametrize(
    "body",
    [
        "@bot merge",
        "\ufeff@BOT\u00a0merge  ",
        "   @bot: merge",
        "Thanks!\r\n@bot merge\r\nBye",
        "Thanks!\r@bot merge",
        "> earlier\n\n@bot merge",
        "```\ncode\n```\n@bot merge",
        "- a point\n@bot merge",
        "@bot merge\n---",
        "`code` and <code>more</code>\n@bot merge",
        "<details>\n\nlog\n\n</details>\n\n@bot merge",
        "`one\ntwo`\n@bot merge",
    ],
)
def test_a_line_that_addresses_the_bot_is_a_command(body):
    assert command_lines(body, ("@bot",)) == ("merge",)


@pytest.mark.parametrize(
    "body",
    [
        "Use @bot merge",
        "@botany merge",
        "@bot-two merge",
        "@bot/team merge",
        "\\@bot merge",
        "- @bot merge",
        "`@bot merge`",
        "Type `\n@bot merge\n` there",
        "```sh\n@bot merge\n```",
        "~~~\n@bot merge",
        "````\n```\n@bot merge\n```\n````",
        "1. step\n   ```\n   @bot merge\n   ```",
        "    @bot merge",
        "\t@bot merge",
        "> @bot merge",
        "> they said\n@bot merge",
        "<!--\n\n@bot merge\n\n-->",
        "a <!--\n@bot merge\n-->",
        "<pre>\n\n@bot merge\n\n</pre>",
        "a <code>\n@bot merge\n</code>",
        "<BLOCKQUOTE>\n\n@bot merge\n\n</BLOCKQUOTE>",
        '[a](b "\n@bot merge\n")',
        ">" * 30_000 + "\n@bot merge",
    ],
    ids=lambda body: body[:40],
)
def test_a_line_that_only_mentions_or_quotes_the_bot_is_no_command(body):
    assert command_lines(body, ("@bot",)) == ()


@pytest.mark.parametrize(
    "line, command",
    [
        ("merge", Merge()),
        ("Merge -F 'a b'", Merge(force="a b")),
        ('merge --force="a b"', Merge(force="a b")),
        ('merge -f"a b"', Merge(force="a b")),
        ("merge —force ‘it’s flaky’", Merge(force="it’s flaky")),
        (r'merge -f "say \"hi\""', Merge(force='say "hi"')),
        (r"merge -f two\ words", Merge(force="two words")),
        ('merge -f "-r is broken"', Merge(force="-r is broken")),
        ('merge -f "--help is broken"', Merge(force="--help is broken")),
        ("merge --ignore-current", Merge(ignore="")),
        ("merge -r", Merge(rebase="")),
        ("merge -i -r viable/strict", Merge(ignore="", rebase="viable/strict")),
        ("merge -ri", Merge(ignore="", rebase="")),
        ('merge --rebase main -f "a b"', Merge(force="a b", rebase="main")),
        ("merge --sha=ABCDEF1", Merge(sha="abcdef1")),
        ("rebase", Rebase()),
        ("rebase --stable", Rebase(stable="")),
        ("rebase –s", Rebase(stable="")),
        ("rebase -b Release/2.1", Rebase(branch="Release/2.1")),
        ("rebase -bmain", Rebase(branch="main")),
        ("cancel", Cancel()),
        ("revert --message=“-x broke” -c NoSignal", Revert("-x broke", "nosignal")),
        ("cherry-pick --into=-x -c docs --fixes #7", CherryPick("-x", "docs", "#7")),
        ("label a 'b c'", Label(("a", "b c"))),
        ("", Help()),
        ("help me", Help()),
        ("--help", Help()),
        ("merge -h", Help()),
    ],
)
def test_each_spelling_parses_to_its_command(line, command):
    assert parse(line) == command


@pytest.mark.parametrize(
    "line, suggestion",
    [
        ("mrege", "merge"),
        ("merge.", "merge"),
        ("merge this please", "merge"),
        ("please merge", "merge"),
        ("rebaes -b main", "rebase -b main"),
        ("rebase onto main", "rebase -b main"),
        ("rebase please", "rebase"),
        ("rebase -b", "rebase -b BRANCH"),
        ("rebase -s -b main", "rebase -s"),
        ("merge -f lint is flaky", 'merge -f "lint is flaky"'),
        ('merge -f "lint is flaky', 'merge -f "lint is flaky"'),
        ('merge --froce "a b"', 'merge -f "a b"'),
        ('merge -force "a b"', 'merge -f "a b"'),
        ('merge force "a b"', 'merge -f "a b"'),
        ("merge -f flaky", 'merge -f "why this cannot wait"'),
        ('merge -f "flaky ."', 'merge -f "why this cannot wait"'),
        ("merge -f", 'merge -f "why this cannot wait"'),
        ('merge -i -f "a b"', "merge -i"),
        ("merge -ic", "merge -i"),
        ("merge -rebase", "merge -r"),
        ("merge --sha xyz", "merge --sha SHA"),
        ("label", "label LABEL"),
        ("lable bug", "label bug"),
        ("fix-lint", "help"),
        ("revert -m it broke -c wierd", 'revert -m "it broke" -c weird'),
        ("revert", "revert -m REASON"),
        ("cherrypick to release/2", "cherry-pick --onto release/2"),
        ("cherry-pick --onto a --fixes it", "cherry-pick --onto a --fixes URL"),
        ("thanks", "help"),
        ("merge " + "x" * 3000, "help"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_gets_the_nearest_right_form(line, suggestion):
    assert parse(line).suggestion == suggestion


def test_any_line_parses_or_gets_a_suggestion_that_does():
    pieces = [
        *"\"'“”‘’`\\=-— ,",
        *["-f", "-i", "-r", "-b", "-s", "--sha", "--force", "a", "why", "abcdef1"],
        " ",
    ]
    rng = random.Random(1)
    for _ in range(3000):
        verb = rng.choice(["merge", "rebase", "label", "cancel", "mege", ""])
        line = f"{verb} " + "".join(rng.choices(pieces, k=rng.randrange(9)))
        if (
            isinstance(result := parse(line), Mistake)
            and "SHA" not in result.suggestion
        ):
            assert not isinstance(parse(result.suggestion), Mistake), line


def test_a_quoted_word_reads_back_unchanged():
    rng = random.Random(2)
    for _ in range(2000):
        text = "".join(rng.choices("a -\"'“”\\`=,", k=rng.randrange(1, 8)))
        assert split(quote(text)) == [Word(text)]
