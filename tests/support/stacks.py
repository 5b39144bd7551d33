"""Makes stacks with the branches and messages that ghstack makes."""

from tests.support.harness import PullRequest

NEW_TRAILER = "Pull-Request: {url}"
_POISON = "Update\n\n[ghstack-poisoned]\n"


def branch(pr, kind):
    return pr.issue.head_branch.removesuffix("head") + kind


def open_stack(repo, height=2, trailer=NEW_TRAILER, files=None, green=True):
    """Bottom first. Each is approved, and adds one file unless `files` says otherwise."""
    store, author, now = (
        repo.state.store,
        repo.hub.account("author"),
        repo.hub.clock.now(),
    )
    fork_point = parent = repo.tip()
    stack = []
    for change in files or [None] * height:
        number = len(repo.state.issues) + 1
        url, name = (
            f"{repo.sandbox.url}/example/project/pull/{number}",
            f"gh/author/{number}",
        )
        message = f"Part {number}\n\nghstack-source-id: 0\n{trailer.format(url=url, number=number)}\n"
        change = change or {f"part_{number}.py": f"part = {number}\n"}
        orig = store.write_commit(
            [parent], change, message, ("An Author", author.email), now
        )
        base = store.commit_tree(
            f"{parent}^{{tree}}", [fork_point], _POISON, author, now
        )
        head = store.commit_tree(f"{orig}^{{tree}}", [base], _POISON, author, now)
        for kind, sha in {"base": base, "head": head, "orig": orig}.items():
            store.set_ref(f"refs/heads/{name}/{kind}", sha)
        repo.hub.note_pushes(repo.token("author"), repo.state)
        body = (
            f"Stack from ghstack (oldest at bottom):\r\n* __->__ #{number}\r\n\r\nWhy."
        )
        pull = repo.hub.open_pull(
            *(repo.token("author"), repo.state, repo.state),
            *(f"{name}/head", f"{name}/base", f"Part {number}", body),
        )
        stack.append(pr := PullRequest(repo, pull))
        pr.approve()
        pr.set_check("test", "success" if green else "pending")
        parent = orig
    repo.hub.events.clear()
    return stack


def landings(repo, stack):
    """The numbers of the stack's commits on main, oldest first."""
    numbers = {pr.url: pr.number for pr in stack}
    urls = (
        url for commit in repo.log()[::-1] for url in commit.trailers("Pull-Request")
    )
    return [numbers[url] for url in urls if url in numbers]
