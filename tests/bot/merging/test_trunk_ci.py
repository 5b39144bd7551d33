"""A merge by GITHUB_TOKEN starts no workflow, so the bot starts trunk's CI."""

DISPATCHABLE = "on: [push, workflow_dispatch]\n"


def dispatches(repo):
    return [
        (s.file, s.sha) for s in repo.state.suites if s.event == "workflow_dispatch"
    ]


def test_a_landing_by_github_token_starts_trunks_ci(repo):
    repo.commit(
        {
            ".github/workflows/ci.yml": DISPATCHABLE,
            ".github/workflows/old.yml": "on: push",
        }
    )
    repo.configure("trunk_workflows: [old.yml, ci.yml]")
    reply = repo.open_pr().comment("@bot merge")
    assert dispatches(repo) == [("ci.yml", repo.tip())]
    assert (
        "could not start `old.yml`" in reply and "`workflow_dispatch` trigger" in reply
    )


def test_no_ci_is_started_for_another_branch_or_after_an_apps_landing(repo):
    repo.commit({".github/workflows/ci.yml": DISPATCHABLE})
    repo.configure("trunk_workflows: [ci.yml]")
    repo.set_branch("release", repo.tip())
    assert "Merged" in repo.open_pr(base="release").comment("@bot merge")
    repo.use_app()
    assert "Merged" in repo.open_pr().comment("@bot merge")
    assert dispatches(repo) == []
