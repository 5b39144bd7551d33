"""Where the sandbox answers by itself, git and graphql-core would answer the same."""

import random

import graphql
import pytest

from tests.support.sandbox.execution import Query
from tests.support.sandbox.graph import SCHEMA
from tests.support.workloads import EVERYTHING_ON

# A name that is a file in one commit and a folder in another, and those that sort by it.
PATHS = ("a", "a/b", "a/c/d", "a.py", "a0", "b/é f", "c", "d", "e/f")
MESSAGES = ("One line\n", "Two\n\nparagraphs\n", "A: b\n\nSigned-off-by: C\n", "No end")
STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed"}


@pytest.mark.parametrize("seed", range(3))
def test_the_store_agrees_with_git_on_a_random_history(repo, seed):
    rng, store, commits = random.Random(seed), repo.state.store, [repo.tip()]
    author, now = ("An Author", "author@example.com"), repo.hub.clock.now()
    for n in range(10):
        parents = rng.sample(commits, 2 if n % 4 == 3 else 1)
        path, text = rng.choice(PATHS), rng.choice([None, "same\n", f"{n}\n"])
        message = rng.choice(MESSAGES)
        commits.append(store.write_commit(parents, {path: text}, message, author, now))
        assert store.entry(f"{commits[-1]}:{path}") == store._cat_file(
            f"{commits[-1]}:{path}"
        )
    for _ in range(12):
        base, head = rng.sample(commits, 2)
        is_ancestor = store.run("merge-base", "--is-ancestor", base, head)
        assert store.contains(head, base) == (is_ancestor.returncode == 0)
        merge = store.run("merge-tree", "--write-tree", base, head)
        tree = None if merge.returncode else merge.stdout.decode().strip()
        assert store.merged_tree(base, head) == tree
        diff = ("diff", "--name-status", "-M", f"{base}...{head}")
        lines = store.git("-c", "core.quotePath=false", *diff).splitlines()
        assert [change[:2] for change in store.changes(base, head)] == [
            (STATUSES[line[0]], line.split("\t")[-1]) for line in lines
        ]
        assert store.log(f"{base}..{head}") == store._git_log(f"{base}..{head}")
    assert store.run("fsck", "--strict").returncode == 0


def test_the_bots_queries_get_the_answers_that_graphql_core_gives(repo, monkeypatch):
    pairs, answer = [], Query._answer

    def both(query, root, variables):
        theirs = graphql.execute_sync(
            SCHEMA, query._document, root, variable_values=variables
        )
        # Noted first, since an exception would only hand the query to graphql-core.
        pairs.append([theirs.data, None])
        pairs[-1][1] = answer(query, root, variables)
        return pairs[-1][1]

    monkeypatch.setattr(Query, "_answer", both)
    repo.configure(EVERYTHING_ON)
    repo.open_issue("flaky").comment("@bot help")
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment('@bot sign-cla\n@bot label "topic: not user facing"\n@bot merge')
    pr.finish_check("test")
    assert pr.merged and pairs
    assert all(ours == theirs for theirs, ours in pairs)
