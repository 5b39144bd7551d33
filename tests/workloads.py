"""Repositories of a given size, for the cost tests and the benchmark."""


def sized_pull_request(repo, size, green):
    """`size` files, checks and comments, counting a command and two replies to come."""
    prefix = f"area{len(repo.state.issues)}"
    files = {f"{prefix}/file{i}.py": f"value = {i}\n" for i in range(size)}
    checks = {"last": "success" if green else "pending"}
    pr = repo.open_pr(
        files, checks=checks | {f"job {i}": "success" for i in range(size - 1)}
    )
    for i in range(size - 3):
        pr.write(f"Remark {i}")
    repo.hub.events.clear()
    return pr


def idle_pull_requests(repo, count, days=2):
    repo.commit({"idle.py": ""}, "idle")
    for i in range(count):
        repo.hub.open_pull(
            repo.token("author"), repo.state, repo.state, "idle", "main", f"Idle {i}"
        )
    repo.hub.clock.advance(days=days)
