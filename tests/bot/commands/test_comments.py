"""Which comments hold commands."""

import pytest

from trunkwright.bot.features import FEATURES


def test_a_quoted_example_is_not_a_command(repo):
    pr = repo.open_pr()
    for body in (
        "`@bot merge`",
        "```\n@bot merge\n```",
        "> @bot merge",
        "Say @bot merge",
    ):
        assert pr.comment(body) == ""
    assert not pr.merged


@pytest.mark.parametrize("token", ["actions", "app", "pat"])
def test_a_mistake_gets_one_reply_and_no_loop_with_any_token(repo, token):
    {"app": repo.use_app, "pat": repo.use_pat}.get(token, lambda: None)()
    pr = repo.open_pr()
    assert "Try `@bot merge`." in pr.comment("@bot merge this please")
    reply = pr.comment("@bot help")
    syntaxes = FEATURES.grammar.syntaxes.values()
    assert all(f"`@bot {syntax.usage}`" in reply for syntax in syntaxes)
    assert pr.sweep() == "" and len(pr.replies) == 2 and not pr.merged


def test_the_owner_of_the_pat_can_give_commands(repo):
    repo.use_pat("maintainer")
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge", by="maintainer")
    assert "Merged" in pr.finish_check("test")


def test_a_command_in_a_review_is_run(repo):
    pr = repo.open_pr(approved_by=None)
    pr.review("APPROVE", body="Looks right.\r\n\r\n@bot merge")
    assert "Merged" in pr.settle()
    assert "#pullrequestreview-" in pr.landed.trailers("Merge-Command")[0]


def test_the_bot_answers_to_each_of_its_handles_in_any_letter_case(repo):
    repo.configure("handles: ['@PyTorchBot', pytorchmergebot]")
    pr = repo.open_pr()
    assert pr.comment("@bot merge") == ""
    assert "`@PyTorchBot merge" in pr.comment("@pytorchbot help")
    assert "Merged" in pr.comment("@PyTorchMergeBot MERGE")


def test_every_command_in_a_comment_is_answered(repo):
    repo.create_labels("bug")
    pr = repo.open_pr()
    pr.comment("@bot label bug\n@bot merge\n@bot merge")
    assert pr.labels == ["bug"] and pr.merged and len(pr.replies) == 2


def test_a_flood_of_commands_gets_one_reply(repo):
    pr = repo.open_pr()
    assert "10 commands at most" in pr.comment(
        "".join(f"@bot label {i}\n" for i in range(500))
    )
    assert len(pr.replies) == 1
