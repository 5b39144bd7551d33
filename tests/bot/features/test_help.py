"""`help`, and what else works on an issue."""


def test_on_an_issue_only_labels_and_help_work(repo):
    repo.create_labels("bug")
    issue = repo.open_issue()
    assert "pull requests only" in issue.comment("@bot merge")
    issue.write("@bot label bug")
    assert issue.sweep() == "Added `bug`."
    reply = issue.comment("@bot help", by="stranger")
    assert "`@bot label LABEL...`" in reply and "`@bot merge [" in reply


def test_help_names_each_command_once_with_its_aliases(repo):
    reply = repo.open_issue().comment("@bot help")
    assert "`@bot status`: Refresh the status comment. `drci` does the same." in reply
    assert "@bot drci" not in reply and "`@bot revert -m REASON [-c CLASS]`" in reply
