"""What a reply repeats of a user's text."""


def test_users_text_in_a_reply_stays_plain_text(repo):
    pr = repo.open_pr(checks={"x` @everyone <b>\n@bot cancel": "failure"})
    assert "`` CI / x` @everyone <b> @bot cancel ``" in pr.comment("@bot merge")
