"""`help`, and what else works on an issue."""


def test_on_an_issue_only_labels_and_help_work(repo):
    repo.create_labels("bug")
    issue = repo.open_issue()
    assert "pull requests only" in issue.comment("@bot merge")
    issue.write("@bot label bug")
    assert issue.sweep() == "Added `bug`."
