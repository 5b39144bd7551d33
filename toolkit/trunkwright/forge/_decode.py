"""Turns GraphQL answers into the model's dataclasses."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from trunkwright.forge import _queries, _suites
from trunkwright.forge._checks import are_whole
from trunkwright.forge._client import PAGE, Json
from trunkwright.forge._model import (
    BaseChange,
    Check,
    Comment,
    Deletion,
    GithubQueueEvent,
    Issue,
    LabelEvent,
    Landing,
    ListSizes,
    Person,
    PullRequest,
    PullSummary,
    Push,
    Review,
    Summary,
    Surroundings,
    Thread,
    ThreadSummary,
    speaks_of_a_revert,
)
from trunkwright.forge._paging import is_whole

_time = datetime.fromisoformat
_QUEUE_EVENTS = ("AddedToMergeQueueEvent", "RemovedFromMergeQueueEvent")
_LABEL_EVENTS = ("LabeledEvent", "UnlabeledEvent")
_RETARGETS = {
    "BaseRefChangedEvent": ("previousRefName", "currentRefName"),
    "AutomaticBaseChangeSucceededEvent": ("oldBase", "newBase"),
}
_MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
# Room for what arrives between a summary and the snapshot.
_SPARE_ENTRIES = 3
_NO_CHECKS: Json = {"checkSuites": {"nodes": [], "totalCount": 0}, "status": None}


def login_of(actor: Json | None) -> str | None:
    """Return the login as REST spells it.

    GraphQL drops an app's `[bot]`, and a user may have the rest.
    """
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
        author=login_of(node["author"]),
        body=node["body"],
        created_at=created_at,
        # A review may be reworded while it is still a private draft.
        edited_at=edited_at if edited_at and edited_at >= created_at else None,
        editor=login_of(node["editor"]),
        reviewed_commit=_oid(node.get("commit")),
        author_id=_account_id(node["author"]),
        is_by_member=node["authorAssociation"] in _MEMBERS,
        is_email=node["createdViaEmail"],
    )


def _comments(node: Json) -> tuple[Comment, ...]:
    comments = map(_comment, _nodes(node, "comments") + _submitted_reviews(node))
    return tuple(sorted(comments, key=lambda comment: comment.created_at))


def _standing_reviews(node: Json) -> tuple[Review, ...]:
    latest = {
        login: review
        for review in _submitted_reviews(node)
        if review["state"] != "COMMENTED" and (login := login_of(review["author"]))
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


def _pull_summary(node: Json, head: Json) -> PullSummary:
    reviews = _nodes(node, "reviews")[-_queries.NEWEST_COMMENTS :]
    return PullSummary(
        title=node["title"],
        body=node["body"],
        labels=_labels(node),
        is_open=not node["closed"],
        is_draft=node["isDraft"],
        base=node["baseRefName"],
        head=node["headRefOid"],
        head_branch=node["headRefName"],
        verdicts=tuple(
            (review["url"], review["state"])
            for review in reviews
            if review["state"] not in ("COMMENTED", "PENDING")
        ),
        is_approved_by_member=any(
            review["state"] == "APPROVED" and review["authorAssociation"] in _MEMBERS
            for review in reviews
        ),
        progress=_suites.progress(_suites.suites_of(head), _suites.statuses_of(head)),
    )


def thread_summary(node: Json) -> ThreadSummary:
    gaps = [
        _time(node[name]["nodes"][0]["createdAt"])
        for name in ("comments", "reviews")
        if _nodes(node, name) and node[name]["pageInfo"]["hasPreviousPage"]
    ]
    pull, sizes = None, ListSizes(1, 1)
    lengths = [node["comments"]["totalCount"]]
    if "headRefOid" in node:
        lengths += (node["reviews"]["totalCount"], node["changedFiles"])
        commits = (entry["commit"] for entry in node["commits"]["nodes"])
        head = next((c for c in commits if c["oid"] == node["headRefOid"]), _NO_CHECKS)
        counts = (head["checkSuites"]["totalCount"], node["commits"]["totalCount"])
        pull = _pull_summary(node, head)
        sizes = ListSizes(*(min(count + _SPARE_ENTRIES, PAGE) for count in counts))
    return ThreadSummary(
        number=node["number"],
        url=node["url"],
        author=login_of(node["author"]),
        is_by_member=node["authorAssociation"] in _MEMBERS,
        is_locked=node["locked"],
        updated_at=_time(node["updatedAt"]),
        comments=_comments(node),
        missing_until=max(gaps, default=None),
        pull=pull,
        sizes=sizes,
        further_pages=max(lengths) // PAGE,
    )


def thread(node: Json) -> Thread:
    return Thread(
        number=node["number"],
        url=node["url"],
        author=login_of(node["author"]),
        author_id=_account_id(node["author"]),
        is_locked=node["locked"],
        labels=_labels(node),
        comments=_comments(node),
        deletions=tuple(
            Deletion(
                _time(event["createdAt"]),
                login_of(event["deletedCommentAuthor"]),
                login_of(event["actor"]),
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
    at, by = _time(node["mergedAt"]), login_of(node["mergedBy"])
    return Landing(commit["oid"], commit["message"], at, by)


def _label_event(event: Json) -> LabelEvent:
    at, is_added = _time(event["createdAt"]), event["__typename"] == "LabeledEvent"
    return LabelEvent(at, event["label"]["name"], login_of(event["actor"]), is_added)


def _queue_event(event: Json) -> GithubQueueEvent:
    at, is_added = _time(event["createdAt"]), event["__typename"] == _QUEUE_EVENTS[0]
    actor, reason = login_of(event["actor"]), event.get("reason") or ""
    return GithubQueueEvent(at, is_added, actor, reason)


def _person(author: Json) -> Person:
    login = author["user"]["login"] if author["user"] else None
    return Person(
        author["name"] or "", author["email"] or "", login, _account_id(author["user"])
    )


def authors(commit: Json) -> tuple[Person, ...]:
    return tuple(map(_person, _nodes(commit, "authors")))


def _suite_starts(node: Json, head: Json) -> tuple[tuple[datetime, int | None], ...]:
    # A suite of another branch shows that the commit existed, not that it was here.
    # A fork's suites name no branch.
    return tuple(
        (suite.created_at, suite.run)
        for suite in _suites.suites_of(head)
        if suite.branch in (None, node["headRefName"])
        and suite.created_at >= _time(node["createdAt"])
    )


def base_changes(node: Json) -> tuple[BaseChange, ...]:
    return tuple(
        BaseChange(
            _time(event["createdAt"]),
            old=event[_RETARGETS[event["__typename"]][0]],
            new=event[_RETARGETS[event["__typename"]][1]],
            is_by_hand=event["__typename"] == "BaseRefChangedEvent",
        )
        for event in _events(node, *_RETARGETS)
    )


def head_repository(node: Json) -> str | None:
    return node["headRepository"]["nameWithOwner"] if node["headRepository"] else None


def _dated(commits: Iterable[Json]) -> Iterator[tuple[datetime, str]]:
    """Yield each one's date and message. A commit can hold a date that is none."""
    for commit in commits:
        with suppress(ValueError, OverflowError):
            yield _time(commit["committedDate"]).astimezone(UTC), commit["message"]


def issues(repository: Json, name: str) -> tuple[Issue, ...]:
    return tuple(
        Issue(
            node["url"], node["title"], login_of(node["author"]), node.get("body", "")
        )
        for node in _nodes(repository, name)
    )


def surroundings(repository: Json) -> Surroundings:
    files = (repository.get("signatures") or {}).get("entries") or ()
    trunk = (repository.get("trunk") or {}).get("target") or {}
    nodes = _nodes(trunk, "history")
    commits = list(_dated(nodes))
    oldest = min((at for at, _ in commits), default=None)
    return Surroundings(
        freezes=tuple(issue["number"] for issue in _nodes(repository, "freezes")),
        triage_issues=issues(repository, "triage"),
        signature_files=frozenset(file["name"] for file in files),
        last_revert_at=max(
            (at for at, text in commits if speaks_of_a_revert(text)), default=None
        ),
        reverts_known_since=oldest if len(nodes) == _queries.NEWEST_COMMITS else None,
    )


def workflow_files(folder: Json | None) -> tuple[str, ...]:
    names = (entry["name"] for entry in (folder or {}).get("entries") or ())
    return tuple(name for name in names if name.endswith((".yml", ".yaml")))


def summary(node: Json) -> Summary:
    return Summary(
        node["body"].replace("\r\n", "\n"),
        _labels(node),
        login_of(node["author"]),
        node["mergeCommit"] and node["mergeCommit"]["oid"],
    )


def pull_request(
    node: Json,
    head: Json,
    around: Surroundings,
    checks: tuple[Check, ...],
    renames: Sequence[BaseChange],
) -> PullRequest:
    conversation = thread(node)
    files = _nodes(node, "files")
    commits = [entry["commit"] for entry in _nodes(node, "commits")]
    cut_short = conversation.cut_short + _cut_short(
        files=len(files) == node["changedFiles"],
        commits=len(commits) == node["tip"]["totalCount"],
        reviews=is_whole(node["reviews"]),
        checks=are_whole(head),
    )
    owner = node["headRepositoryOwner"] or {}
    return PullRequest(
        **{
            **vars(conversation),
            **vars(_pull_summary(node, head)),
            "cut_short": cut_short,
        },
        updated_at=_time(node["updatedAt"]),
        opened_at=_time(node["createdAt"]),
        ready_at=max(
            (_time(e["createdAt"]) for e in _events(node, "ReadyForReviewEvent")),
            default=None,
        ),
        has_conflict={"CONFLICTING": True, "MERGEABLE": False}.get(node["mergeable"]),
        landing=_landing(node),
        base_tip=_oid(node["baseRef"] and node["baseRef"]["target"]),
        former_base_names=tuple(rename.old for rename in renames),
        retargeted_at=max(
            (change.at for change in base_changes(node) if change not in renames),
            default=None,
        ),
        head_repository=head_repository(node),
        is_fork=node["isCrossRepository"],
        fork_of_organisation=owner.get("__typename") == "Organization",
        maintainers_can_push=node["maintainerCanModify"],
        force_pushes=tuple(
            Push(_time(e["createdAt"]), _oid(e["beforeCommit"]), _oid(e["afterCommit"]))
            for e in _events(node, "HeadRefForcePushedEvent")
        ),
        label_events=tuple(map(_label_event, _events(node, *_LABEL_EVENTS))),
        suite_starts=_suite_starts(node, head),
        paths=tuple(file["path"] for file in files),
        renamed_paths=tuple(f["path"] for f in files if f["changeType"] == "RENAMED"),
        added_paths=tuple(f["path"] for f in files if f["changeType"] == "ADDED"),
        commit_count=node["tip"]["totalCount"],
        first_commit_at=min((at for at, _ in _dated(commits)), default=None),
        commit_authors=tuple(person for c in commits for person in authors(c)),
        commit_messages=tuple(commit["message"] for commit in commits),
        reviews=_standing_reviews(node),
        checks=checks,
        node_id=node["id"],
        is_in_github_queue=node["isInMergeQueue"],
        github_queue_events=tuple(map(_queue_event, _events(node, *_QUEUE_EVENTS))),
        **vars(around),
    )
