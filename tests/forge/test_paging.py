"""Long lists are read to their end, or nothing is merged."""


def test_a_failure_on_the_last_page_of_the_last_suite_counts(repo):
    pr = repo.open_pr()
    for i in range(110):
        pr.start_workflow(f"W{i}", {"job": "success"})
    jobs = {f"job {i}": "success" for i in range(220)} | {"last": "failure"}
    pr.start_workflow("Big", jobs)
    repo.hub.events.clear()
    assert "`Big / last` failed" in pr.comment("@bot merge")


def test_more_checks_than_the_bot_reads_merge_nothing(repo, monkeypatch):
    monkeypatch.setattr("trunkwright.forge._paging.MAX_ENTRIES", 200)
    pr = repo.open_pr(checks={f"job {i}": "success" for i in range(201)})
    assert "checks could not all be read" in pr.comment("@bot merge")


def test_an_approval_and_a_command_are_found_beyond_the_first_page(repo):
    pr = repo.open_pr(approved_by=None)
    for i in range(100):
        pr.review("COMMENT", body=f"Remark {i}")
    pr.approve()
    pr.write("@bot merge")
    for i in range(149):
        pr.write(f"Chatter {i}")
    assert "Merged" in pr.sweep()


def test_a_listing_that_runs_out_of_time_is_asked_for_in_smaller_pages(repo):
    pulls = [repo.open_pr() for _ in range(12)]
    for pr in pulls:
        pr.write("@bot help")
    repo.hub.most_pulls_in_time = 3
    repo.sweep()
    assert all(len(pr.replies) == 1 for pr in pulls)
