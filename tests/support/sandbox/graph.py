"""The GraphQL endpoint. Each node is a dict, and its costly fields are functions."""

import functools
import json
from pathlib import Path

import graphql

from tests.support.sandbox.execution import Query
from tests.support.sandbox.limits import MOST_NODES, price
from tests.support.sandbox.model import Pull, Refusal, stamp
from tests.support.sandbox.rulesets import is_behind, listed_rules

SCHEMA = graphql.build_schema(Path(__file__).with_name("schema.graphql").read_text())
_MAX_BLOB = 512 * 1024


def _not_found(message):
    return graphql.GraphQLError(message, extensions={"type": "NOT_FOUND"})


def _page(items, shape, most=None, first=None, last=None, after=None, **_):
    if not 1 <= (first or last or 0) <= 100:
        raise graphql.GraphQLError("`first` or `last` must be from 1 to 100")
    total, items = len(items), items[:most]
    start = max(len(items) - last, 0) if last else int(after or 0)
    end = min(start + (first or last), len(items))
    return {
        "totalCount": total,
        "nodes": [shape(item) for item in items[start:end]],
        "pageInfo": {
            "hasNextPage": end < len(items),
            "hasPreviousPage": start > 0,
            "endCursor": str(end),
        },
    }


def _connection(items, shape, most=None):
    return lambda info, **page: _page(
        items() if callable(items) else items, shape, most, **page
    )


def _named(name):
    return {"name": name}


def _actor(account):
    if account is None or account.is_deleted:
        return None
    login = account.login.removesuffix("[bot]")
    return {"__typename": account.type, "login": login, "databaseId": account.id}


def _state(issue):
    if getattr(issue, "merge_commit", None):
        return "MERGED"
    return "CLOSED" if issue.closed_at else "OPEN"


def _upper(text):
    return text and text.upper()


class _Graph:
    def __init__(self, hub, shapes, repo, token):
        self.token, self.viewer = token, token.account
        self.hub, self.shapes, self.repo, self.store = hub, shapes, repo, repo.store

    def _node(self, kind, key):
        return {"__typename": kind, "id": f"{kind} {self.repo.full_name} {key}"}

    def node(self, kind, key):
        if kind == "CheckSuite":
            return self.suite(next(s for s in self.repo.suites if s.id == int(key)))
        if kind in ("Issue", "PullRequest"):
            return self.thread(self.repo.issues[int(key)])
        return self.commit(key) if kind == "Commit" else self.repository()

    def repository(self):
        repo = self.repo
        return self._node("Repository", "") | {
            "nameWithOwner": repo.full_name,
            "squashMergeAllowed": "squash" in repo.merge_methods,
            "mergeCommitAllowed": "merge" in repo.merge_methods,
            # An app has no role.
            "viewerPermission": (
                repo.role(self.viewer).upper() if self.token.kind == "pat" else None
            ),
            "mergeQueue": self.merge_queue,
            "defaultBranchRef": self.ref(repo.default_branch),
            "ref": lambda info, qualifiedName: self.ref(
                qualifiedName.removeprefix("refs/heads/")
            ),
            "object": lambda info, expression=None, oid=None: self.object(
                oid or self.pinned(expression)
            ),
            "labels": _connection(list(repo.labels), _named),
            "issueOrPullRequest": self.numbered,
            "issues": functools.partial(self.threads, False),
            "pullRequests": functools.partial(self.threads, True),
        }

    def merge_queue(self, info, branch):
        guard = self.repo.rulesets.get(branch)
        return {"id": branch} if guard and guard.requires_queue else None

    def ref(self, branch):
        repo, guard = self.repo, self.repo.rulesets.get(branch)
        if branch not in repo.branches:
            return None
        rules = [{"type": "DELETION", "repositoryRuleset": {"databaseId": 0}}]
        classic = None
        if guard and guard.shown_as == "ruleset":
            ruleset = {"databaseId": list(repo.rulesets).index(branch) + 1}
            rules += (
                {"type": kind.upper(), "repositoryRuleset": ruleset}
                for kind, _ in listed_rules(guard)
            )
        if (
            guard
            and guard.shown_as == "classic"
            and self.viewer.login not in guard.bypass
        ):
            classic = {
                "viewerCanPush": True,
                "requiresSignatures": guard.only_signatures
                or guard.requires_signatures,
                "requiresLinearHistory": guard.requires_linear_history,
                "requiredApprovingReviewCount": 0 if guard.only_signatures else 1,
                "requiredStatusCheckContexts": list(guard.required_checks),
            }

        def pulls_from_it(info, states, **page):
            pulls = (p for p in repo.pulls if _state(p) in states)
            ours = [p for p in pulls if (p.head_repo, p.head_branch) == (repo, branch)]
            return _page(ours, self.thread, **page)

        return {
            "name": branch,
            "target": self.commit(repo.branches[branch]),
            "refUpdateRule": classic,
            "rules": _connection(rules, dict),
            "associatedPullRequests": pulls_from_it,
        }

    def pinned(self, expression):
        """With a commit id for the branch, since the store remembers its answers."""
        name, colon, path = expression.partition(":")
        branch = self.repo.default_branch if name == "HEAD" else name
        return (
            self.repo.branches.get(branch.removeprefix("refs/heads/"), name)
            + colon
            + path
        )

    def object(self, name):
        if name.startswith("refs/") or not (entry := self.store.entry(name)):
            return None
        sha, kind, content = entry
        if kind == "commit":
            return self.commit(sha)
        if kind == "tree":
            entries = [_named(name) for name in self.store.entries(sha)]
            return {"__typename": "Tree", "oid": sha, "entries": entries}
        text = content[:_MAX_BLOB].decode(errors="replace")
        return {
            "__typename": "Blob",
            "oid": sha,
            "text": None if b"\0" in content else text,
            "byteSize": len(content),
            "isTruncated": len(content) > _MAX_BLOB,
        }

    def numbered(self, info, number):
        if number not in self.repo.issues:
            raise _not_found(
                f"Could not resolve to an issue with the number of {number}."
            )
        return self.thread(self.repo.issues[number])

    def threads(self, pulls, info, labels=None, states=None, orderBy=None, **page):
        branch = page.get("headRefName")
        wanted = labels and {self.repo.label(name) for name in labels}
        issues = [
            issue
            for issue in self.repo.issues.values()
            if isinstance(issue, Pull) == pulls
            and (not wanted or wanted & set(issue.labels))
            and (not branch or issue.head_branch == branch)
            and (not states or _state(issue) in states)
        ]
        most = self.hub.most_pulls_in_time
        if pulls and orderBy and not branch and most and page["first"] > most:
            raise graphql.GraphQLError(
                "Resource limits for this query exceeded.",
                extensions={"type": "RESOURCE_LIMITS_EXCEEDED"},
            )
        if orderBy:
            issues.sort(key=lambda issue: issue.updated_at, reverse=True)
        return _page(issues, self.thread, **page)

    def thread(self, issue):
        url = self.shapes.web(self.repo, issue)
        node = self._node("Issue", issue.number) | {
            "number": issue.number,
            "url": url,
            "title": issue.title,
            "body": issue.body,
            "author": _actor(issue.author),
            "authorAssociation": self.repo.association(issue.author),
            "createdAt": stamp(issue.created_at),
            "updatedAt": stamp(issue.updated_at),
            "locked": issue.is_locked,
            "labels": _connection(issue.labels, _named),
            "comments": _connection(
                issue.comments, lambda c: self.comment(c, f"{url}#issuecomment-{c.id}")
            ),
            "timelineItems": _connection(
                issue.timeline, lambda item: self.event(*item)
            ),
        }
        return node | self.pull(issue, url) if isinstance(issue, Pull) else node

    def comment(self, comment, url):
        return {
            "url": url,
            "body": comment.body,
            "createdAt": stamp(comment.created_at),
            "lastEditedAt": stamp(comment.edited_at),
            "author": _actor(comment.author),
            "authorAssociation": self.repo.association(comment.author),
            "editor": _actor(comment.editor),
            "createdViaEmail": comment.is_email,
        }

    def review(self, review, url):
        return self.comment(review, f"{url}#pullrequestreview-{review.id}") | {
            "submittedAt": stamp(review.created_at),
            "state": review.state,
            "authorCanPushToRepository": self.repo.is_writer(review.author),
            "commit": self.commit(review.commit),
        }

    def event(self, kind, at, details):
        node = {"__typename": kind, "createdAt": stamp(at)}
        if kind == "CommentDeletedEvent":
            node["actor"], node["deletedCommentAuthor"] = map(_actor, details)
        if kind in ("LabeledEvent", "UnlabeledEvent"):
            node["actor"], node["label"] = _actor(details[0]), _named(details[1])
        if kind.endswith("MergeQueueEvent"):
            node["actor"], node["reason"] = _actor(details[0]), details[1]
        if kind == "BaseRefChangedEvent" and details:
            node["previousRefName"], node["currentRefName"] = details
        if kind == "AutomaticBaseChangeSucceededEvent":
            node["oldBase"], node["newBase"] = details
        if kind == "HeadRefForcePushedEvent":
            node["beforeCommit"], node["afterCommit"] = map(self.commit, details)
        return node

    def pull(self, pull, url):
        base, fork = self.repo.base_of(pull), pull.head_repo

        def changes():
            return self.store.changes(base, pull.head)

        def file(change):
            kind = "DELETED" if change[0] == "removed" else change[0].upper()
            return {"path": change[1], "changeType": kind}

        def mergeable(info):
            if self.hub.mergeable_is_unknown or pull.closed_at:
                return "UNKNOWN"
            return (
                "MERGEABLE"
                if self.store.merged_tree(base, pull.head)
                else "CONFLICTING"
            )

        return self._node("PullRequest", pull.number) | {
            "closed": pull.closed_at is not None,
            "isDraft": pull.is_draft,
            "isInMergeQueue": pull.is_in_merge_queue,
            "mergeable": mergeable,
            "mergeStateStatus": lambda info: (
                "BEHIND"
                if not pull.closed_at and is_behind(self.repo, pull)
                else "UNKNOWN"
            ),
            "changedFiles": lambda info: len(changes()),
            "mergedAt": pull.merge_commit and stamp(pull.closed_at),
            "mergedBy": _actor(pull.merged_by),
            "mergeCommit": pull.merge_commit and self.commit(pull.merge_commit),
            "baseRef": lambda info: self.ref(pull.base),
            "baseRefName": pull.base,
            "headRefName": pull.head_branch,
            "headRefOid": pull.head,
            "headRepository": (
                None if fork.is_deleted else {"nameWithOwner": fork.full_name}
            ),
            "headRepositoryOwner": _actor(fork.owner),
            "isCrossRepository": fork is not self.repo,
            "maintainerCanModify": pull.maintainer_can_modify,
            "reviews": _connection(
                pull.reviews, lambda review: self.review(review, url)
            ),
            "files": _connection(changes, file, most=3000),
            "commits": _connection(
                lambda: self.store.log(f"{base}..{pull.head}")[::-1],
                lambda commit: {"commit": self.commit(commit.sha, commit)},
                most=250,
            ),
        }

    def commit(self, sha, known=None):
        def details():
            return known or self.store.commit(sha)

        def history(info, first, path=None, until=None, author=None):
            filters = (f"--until={until}", "--", path) if path else ()
            commits = self.store.log(sha, *filters)
            if author:
                emails = {email.lower() for email in author["emails"]}
                commits = [c for c in commits if c.authors[0][1].lower() in emails]
            return _page(commits, lambda c: self.commit(c.sha, c), first=first)

        def suites():
            if self.token.is_fine_grained:
                raise graphql.GraphQLError(
                    "Resource not accessible by personal access token",
                    extensions={"type": "FORBIDDEN"},
                )
            return [suite for suite in self.repo.suites if suite.sha == sha]

        def status(info):
            contexts = [
                {
                    "context": s.context,
                    "state": s.state.upper(),
                    "createdAt": stamp(s.created_at),
                    "targetUrl": s.url,
                    "description": s.description,
                }
                for s in self.repo.latest_statuses(sha)
            ]
            return {"contexts": contexts} if contexts else None

        return self._node("Commit", sha) | {
            "oid": sha,
            "tree": lambda info: {"oid": self.store.entry(f"{sha}^{{tree}}")[0]},
            "message": lambda info: details().message.rstrip("\n"),
            "messageHeadline": lambda info: details().message.partition("\n")[0],
            "committedDate": lambda info: details().committer_date,
            "authors": _connection(lambda: details().authors, self.person),
            "checkSuites": _connection(suites, self.suite),
            "status": status,
            "history": history,
            "parents": _connection(lambda: details().parents.split(), self.commit),
        }

    def person(self, author):
        name, email = author
        accounts = (a for a in self.hub.accounts.values() if a.email == email.lower())
        # Here an app is a User, and its login keeps the `[bot]`.
        account = next(accounts, None)
        user = _actor(account) and _actor(account) | {"login": account.login}
        return {"name": name, "email": email, "user": user}

    def suite(self, suite):
        path = f"/{self.repo.full_name}/actions/workflows/{suite.file}"
        workflow = {"name": suite.workflow, "resourcePath": path}
        run = {
            "event": suite.event,
            "runNumber": suite.id,
            "workflow": workflow,
        }
        run |= {
            "databaseId": suite.id,
            "url": f"{self.shapes.web(self.repo)}/actions/runs/{suite.id}",
        }
        return self._node("CheckSuite", suite.id) | {
            "status": suite.status.upper(),
            "conclusion": _upper(suite.conclusion),
            "createdAt": stamp(suite.created_at),
            "updatedAt": stamp(suite.updated_at),
            "branch": (
                _named(suite.branch) if suite.branch in self.repo.branches else None
            ),
            "workflowRun": suite.workflow and run,
            "checkRuns": _connection(
                suite.jobs, lambda job: self._with_details(self.job(job), suite, job)
            ),
        }

    def _with_details(self, node, suite, job):
        is_job = suite.workflow and not job.is_report
        path = f"actions/runs/{suite.id}/job/{job.id}" if is_job else f"runs/{job.id}"
        return node and node | {"detailsUrl": f"{self.shapes.web(self.repo)}/{path}"}

    def job(self, job):
        return {
            "name": job.name,
            "databaseId": job.id,
            "permalink": f"{self.shapes.web(self.repo)}/runs/{job.id}",
            "status": job.status.upper(),
            "conclusion": _upper(job.conclusion),
            "startedAt": stamp(job.started_at),
            "completedAt": stamp(job.completed_at),
        }


@functools.cache
def _compile(text):
    """(document, query, errors)"""
    try:
        document = graphql.parse(text, no_location=True)
    except graphql.GraphQLError as error:
        return None, None, [error]
    return document, Query(SCHEMA, document), graphql.validate(SCHEMA, document)


@functools.cache
def _price(text, variables_as_json):
    return price(_compile(text)[0], json.loads(variables_as_json))


def execute(hub, shapes, token, query, variables):
    """(answer, points)"""

    def graph(name):
        if name.lower() not in hub.repos:
            raise _not_found(
                f"Could not resolve to a Repository with the name '{name}'."
            )
        return _Graph(hub, shapes, hub.repos[name.lower()], token)

    def node(info, id):
        kind, name, key = id.split(" ")
        return graph(name).node(kind, key)

    def change_queue(action, id, *arguments):
        _, name, number = id.split(" ")
        repo = hub.repos[name.lower()]
        try:
            action(token, repo, repo.issues[int(number)], *arguments)
        except Refusal as refusal:
            kind = "FORBIDDEN" if refusal.status == 403 else "UNPROCESSABLE"
            raise graphql.GraphQLError(
                str(refusal), extensions={"type": kind}
            ) from None
        return {}

    root = {
        "enqueuePullRequest": lambda info, input: change_queue(
            hub.enqueue, input["pullRequestId"], input.get("expectedHeadOid")
        ),
        "dequeuePullRequest": lambda info, input: change_queue(
            hub.dequeue, input["id"]
        ),
        "viewer": {"login": token.account.login, "databaseId": token.account.id},
        "repository": lambda info, owner, name: graph(f"{owner}/{name}").repository(),
        "node": node,
    }
    answer = {}
    _, compiled, errors = _compile(query)
    points, nodes = (1, 0) if errors else _price(query, json.dumps(variables))
    if not hub.limits.charge(token, "graphql", points):
        message = "API rate limit already exceeded for installation."
        return {"errors": [{"type": "RATE_LIMITED", "message": message}]}, 0
    if nodes > MOST_NODES:
        message = f"This query requests up to {nodes:,} possible nodes."
        kind = {"type": "MAX_NODE_LIMIT_EXCEEDED"}
        errors = [graphql.GraphQLError(message, extensions=kind)]
    if hub.limits.is_on:
        root["rateLimit"] = {"cost": points}
    if not errors:
        answer["data"], errors = compiled.execute(root, variables)
    if errors:
        answer["errors"] = [
            {"message": error.message, "path": error.path, **(error.extensions or {})}
            for error in errors
        ]
    return answer, points
