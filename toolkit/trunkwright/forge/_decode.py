"""Turns GraphQL answers into the model's dataclasses."""

from collections.abc import Collection
from datetime import datetime

from trunkwright.forge._checks import are_whole, read_checks
from trunkwright.forge._client import Json
from trunkwright.forge._model import (
    Comment,
    Cover,
    Deletion,
    Glimpse,
    Issue,
    Labelling,
    Landing,
    Person,
    PullRequest,
    Push,
    Review,
    Summary,
    Surroundings,
    Thread,
)
from trunkwright.forge._paging import is_whole

_time = datetime.fromisoformat
_LABELLINGS = ("LabeledEvent", "UnlabeledEvent")
_RETARGETS = ("BaseRefChangedEvent", "AutomaticBaseChangeSucceededEvent")


def _login(actor: Json | None) -> str | None:
    """REST's spelling: GraphQL drops an app's `[bot]`, and a user may have the rest."""
    if actor is None:
        return None
    login: str = actor["login"]
    is_app = actor["__typename"] == "Bot"
    return login.removesuffix("[bot]") + "[bot]" if is_app else login


def _account_id(actor: Json | None) -> int | None:
    return actor.get("databaseId") if actor else None


def _oid(commit: Json | None) -> str | None:
    return commit["oid"] if commit else None


def _nodes(owner: Json, name: str) -> list[Json]:
    return owner[name]["nodes"] if owner.get(name) else []


def _events(node: Json, *kinds: str) -> list[Json]:
    return [e for e in _nodes(node, "timelineItems") if e["__typename"] in kinds]


def _submitted_reviews(node: Json) -> list[Json]:
    submitted = (review for review in _nodes(node, "reviews") if review["submittedAt"])
    return sorted(submitted, key=lambda review: review["submittedAt"])


def _comment(node: Json) -> Comment:
    created_at = _time(node.get("submittedAt") or node["createdAt"])
    edited_at = _time(node["lastEditedAt"]) if node["lastEditedAt"] else None
    return Comment(
        url=node["url"],
        author=_login(node["author"]),
        body=node["body"],
        created_at=created_at,
        # A review may be reworded while it is still a private draft.
        edited_at=edited_at if edited_at and edited_at >= created_at else None,
        editor=_login(node["editor"]),
        reviewed_commit=_oid(node.get("commit")),
        author_id=_account_id(node["author"]),
    )


def _comments(node: Json) -> tuple[Comment, ...]:
    comments = map(_comment, _nodes(node, "comments") + _submitted_reviews(node))
    return tuple(sorted(comments, key=lambda comment: comment.created_at))


def _standing_reviews(node: Json) -> tuple[Review, ...]:
    latest = {
        login: review
        for review in _submitted_reviews(node)
        if review["state"] != "COMMENTED" and (login := _login(review["author"]))
    }
    return tuple(
        Review(
            author=login,
            approves=review["state"] == "APPROVED",
            by_writer=review["authorCanPushToRepository"],
            commit=_oid(review["commit"]),
            submitted_at=_time(review["submittedAt"]),
        )
        for login, review in latest.items()
        if review["state"] in ("APPROVED", "CHANGES_REQUESTED")
    )


def _cut_short(**lists_are_whole: bool) -> tuple[str, ...]:
    return tuple(name for name, whole in lists_are_whole.items() if not whole)


def _labels(node: Json) -> tuple[str, ...]:
    return tuple(label["name"] for label in _nodes(node, "labels"))


def _cover(node: Json) -> Cover:
    return Cover(
        title=node["title"],
        body=node["body"],
        labels=_labels(node),
        is_open=not node["closed"],
        is_locked=node["locked"],
        head=node["headRefOid"],
        head_branch=node["headRefName"],
    )


def _active_at(node: Json) -> datetime:
    times = [node["updatedAt"]]
    for commit in (entry["commit"] for entry in _nodes(node, "commits") if entry):
        times += (
            suite["updatedAt"] for suite in _nodes(commit, "checkSuites") if suite
        )
        times += (s["createdAt"] for s in (commit["status"] or {}).get("contexts", ()))
    return max(map(_time, times))


def glimpse(node: Json) -> Glimpse:
    gaps = [
        _time(node[name]["nodes"][0]["createdAt"])
        for name in ("comments", "reviews")
        if _nodes(node, name) and node[name]["pageInfo"]["hasPreviousPage"]
    ]
    return Glimpse(
        number=node["number"],
        updated_at=_time(node["updatedAt"]),
        active_at=_active_at(node),
        comments=_comments(node),
        missing_until=max(gaps, default=None),
        cover=_cover(node) if "headRefOid" in node else None,
    )


def thread(node: Json) -> Thread:
    return Thread(
        number=node["number"],
        url=node["url"],
        author=_login(node["author"]),
        author_id=_account_id(node["author"]),
        labels=_labels(node),
        comments=_comments(node),
        deletions=tuple(
            Deletion(
                _time(event["createdAt"]),
                _login(event["deletedCommentAuthor"]),
                _login(event["actor"]),
            )
            for event in _events(node, "CommentDeletedEvent")
        ),
        cut_short=_cut_short(
            comments=is_whole(node["comments"]) and is_whole(node["timelineItems"])
        ),
    )


def _landing(node: Json) -> Landing | None:
    if not (commit := node["mergeCommit"]) or not node["mergedAt"]:
        return None
    at, by = _time(node["mergedAt"]), _login(node["mergedBy"])
    return Landing(commit["oid"], commit["message"], at, by)


def _labelling(event: Json) -> Labelling:
    at, is_added = _time(event["createdAt"]), event["__typename"] == "LabeledEvent"
    return Labelling(at, event["label"]["name"], _login(event["actor"]), is_added)


def _person(author: Json) -> Person:
    login = author["user"]["login"] if author["user"] else None
    return Person(
        author["name"] or "", author["email"] or "", login, _account_id(author["user"])
    )


def authors(commit: Json) -> tuple[Person, ...]:
    return tuple(map(_person, _nodes(commit, "authors")))


def _first_suite_at(suites: list[Json], branch: str) -> datetime | None:
    # A suite of another branch shows that the commit existed, not that it was here.
    # A fork's suites name no branch.
    here = (s for s in suites if not s["branch"] or s["branch"]["name"] == branch)
    return min((_time(suite["createdAt"]) for suite in here), default=None)


def surroundings(repository: Json) -> Surroundings:
    files = (repository.get("signatures") or {}).get("entries") or ()
    return Surroundings(
        freezes=tuple(issue["number"] for issue in _nodes(repository, "freezes")),
        triage_issues=tuple(
            Issue(issue["url"], issue["title"], _login(issue["author"]))
            for issue in _nodes(repository, "triage")
        ),
        signature_files=frozenset(file["name"] for file in files),
    )


def summary(node: Json) -> Summary:
    return Summary(node["body"], _labels(node), _login(node["author"]))


def pull_request(
    node: Json, head: Json, around: Surroundings, own_workflows: Collection[str]
) -> PullRequest:
    conversation = thread(node)
    files, suites = _nodes(node, "files"), _nodes(head, "checkSuites")
    commits = [entry["commit"] for entry in _nodes(node, "commits")]
    cut_short = conversation.cut_short + _cut_short(
        files=len(files) == node["changedFiles"],
        commits=len(commits) == node["tip"]["totalCount"],
        reviews=is_whole(node["reviews"]),
        checks=are_whole(head),
    )
    owner = node["headRepositoryOwner"] or {}
    return PullRequest(
        **{**vars(conversation), **vars(_cover(node)), "cut_short": cut_short},
        is_draft=node["isDraft"],
        has_conflict=node["mergeable"] == "CONFLICTING",
        landing=_landing(node),
        base=node["baseRefName"],
        based_on=tuple(
            other["number"]
            for other in _nodes(node["baseRef"] or {}, "associatedPullRequests")
            if not other["isCrossRepository"]
        ),
        retargeted_at=max(
            (_time(event["createdAt"]) for event in _events(node, *_RETARGETS)),
            default=None,
        ),
        head_repository=(node["headRepository"] or {}).get("nameWithOwner"),
        is_fork=node["isCrossRepository"],
        fork_of_organisation=owner.get("__typename") == "Organization",
        maintainers_can_push=node["maintainerCanModify"],
        force_pushes=tuple(
            Push(_time(e["createdAt"]), _oid(e["beforeCommit"]), _oid(e["afterCommit"]))
            for e in _events(node, "HeadRefForcePushedEvent")
        ),
        labellings=tuple(map(_labelling, _events(node, *_LABELLINGS))),
        first_suite_at=_first_suite_at(suites, node["headRefName"]),
        paths=tuple(file["path"] for file in files),
        renamed_paths=tuple(f["path"] for f in files if f["changeType"] == "RENAMED"),
        commit_count=node["tip"]["totalCount"],
        commit_authors=tuple(person for c in commits for person in authors(c)),
        reviews=_standing_reviews(node),
        checks=read_checks(head, own_workflows),
        **vars(around),
    )
