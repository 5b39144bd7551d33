"""`run` on GitHub's own example payloads."""


def test_every_example_payload_is_only_a_hint_to_look_again(repo, webhook_examples):
    prs = [repo.open_pr(), repo.open_pr()]
    events = [
        (e["name"], payload) for e in webhook_examples for payload in e["examples"]
    ]
    assert len(events) > 300
    for name, payload in events:
        assert repo.run(name, payload) == 0, name
    assert not any(request.is_write for request in repo.sandbox.traffic)
    assert not any(pr.merged for pr in prs)


def test_each_trigger_lands_a_merge(repo, webhook_examples):
    examples = {entry["name"]: entry["examples"][0] for entry in webhook_examples}
    for name in (
        "issue_comment",
        "workflow_run",
        "status",
        "check_suite",
        "workflow_dispatch",
    ):
        pr = repo.open_pr()
        pr.write("@bot merge")
        assert repo.run(name, examples[name]) == 0 and pr.merged, name


def test_a_payloads_own_comment_is_not_believed(repo, webhook_examples):
    pr = repo.open_pr()
    payload = next(e for e in webhook_examples if e["name"] == "issue_comment")[
        "examples"
    ][0]
    payload["issue"] |= {"number": pr.number, "pull_request": {"url": pr.url}}
    payload["comment"] |= {"body": "@bot merge", "user": {"login": "maintainer"}}
    assert repo.run("issue_comment", payload) == 0 and not pr.merged
