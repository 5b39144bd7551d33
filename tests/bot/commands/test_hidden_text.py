"""Text that GitHub does not show is never a command."""

import pytest

from trunkwright.bot.text import command_lines, has_tag

HANDLES = ("@bot",)


@pytest.mark.parametrize(
    "body",
    [
        "a&#xE000;2&#57344;\n<!--\n@bot merge\n-->",
        "a\ue0002\ue000\n<!--\n@bot merge\n-->",
        "<!--\n-\u200b->\n@bot merge\n-->",
        "```\n`\u200b``\n@bot merge\n```",
        "\ufeff<!--\n\n@bot merge\n\n-->",
        "<div>\n<!--\n\n@bot merge",
        "<div>\n<!-- -- >\n\n@bot merge",
        '<div title="\n\n@bot merge\n\n">',
        "<code><!-- </code> -->\n@bot merge",
        "<pre/>\n\n@bot merge",
        "<details><summary>Log</summary>\n\n@bot merge\n\n</details>",
        "a <template>\n@bot merge\n</template>",
        "a <svg>\n@bot merge\n</svg>",
        "<![CDATA[\n\n@bot merge\n\n]]>",
        "<?\n\n@bot merge\n\n?>",
        "[//]: # (\n@bot merge\n)",
        "![\n@bot merge\n](a.png)",
        "[^unused]: note\n@bot merge",
        "$$\n@bot merge\n$$",
    ],
    ids=repr,
)
def test_a_command_that_github_hides_is_not_read(body):
    assert command_lines(body, HANDLES) == ()
    assert not has_tag("", body.replace("@bot merge", "{gpu}"), "{gpu}")


@pytest.mark.parametrize(
    "body",
    [
        "<!-- a template -->\n@bot merge",
        "@bot merge <!-- -f 'not really' -->",
        "@bot merge <!-- -i\n-->",
        "\u200b@bot merge",
        "<div><![x]></div>\n\n@bot merge",
        "Why.[^1]\n\n[^1]: Because.\n\n@bot merge",
        "```\n" + "a line of a log <x> [y]\n" * 2500 + "```\n@bot merge",
        "| a | b |\n|-|-|\n" + "| `x` | [y](z)<br> |\n" * 100 + "\n@bot merge",
        "![" * 30_000 + "\n\n@bot merge",
    ],
    ids=lambda body: repr(body[:30]),
)
def test_a_merge_that_github_shows_is_read_as_shown(body):
    assert command_lines(body, HANDLES) == ("merge",)


@pytest.mark.parametrize(
    "tail", ["<x skip-ci y>", '[](a "x skip-ci y" )', "<x skip-ci\ny>"]
)
def test_a_tag_or_a_link_cannot_hide_a_label(repo, tail):
    repo.create_labels("bug", "skip-ci")
    pr = repo.open_pr()
    assert (
        "changed no label" in pr.comment(f"@bot label bug {tail}") and pr.labels == []
    )


@pytest.mark.parametrize(
    "fold", ["-----Original Message-----", "_" * 32, "From: A <a@b.c>"]
)
def test_a_command_quoted_in_an_email_reply_is_not_run(repo, fold):
    pr = repo.open_pr()
    pr.write(f"@bot help\r\n\r\n{fold}\r\n\r\n@bot merge").is_email = True
    assert "Start a line" in pr.settle() and not pr.merged


@pytest.mark.parametrize("markup", ["![", "<?", "- a\n", "<b>", "`a` "])
def test_a_comment_past_the_limit_of_markup_is_told_so_once(repo, markup):
    pr = repo.open_pr()
    pr.write(("@bot merge\n" + markup * 40_000)[:65_536], "stranger")
    assert "more markup than I read" in pr.settle()
    assert pr.sweep() == "" and not pr.merged
