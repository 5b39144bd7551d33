"""The GraphQL that the bot sends. Values travel as variables, never in the text."""

from dataclasses import dataclass

from trunkwright import _paths

_ACTOR = "{ __typename login }"
_AUTHOR = "author { __typename login ... on User { databaseId } }"
_PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_COMMENT = f"url body createdAt lastEditedAt {_AUTHOR} editor {_ACTOR}"
_REVIEW = f"{_COMMENT} submittedAt state authorCanPushToRepository commit {{ oid }}"


@dataclass(frozen=True)
class Connection:
    """A list that comes in pages. Whatever holds one selects `id` and `__typename`."""

    name: str
    nodes: str
    arguments: str = ""
    size: int = 100

    def select(self, after: str = "null") -> str:
        arguments = f"first: {self.size}, after: {after} {self.arguments}"
        return f"{self.name}({arguments}) {{ {_PAGE_INFO} nodes {{ {self.nodes} }} }}"


_LABELS = Connection("labels", "name")
_COMMENTS = Connection("comments", _COMMENT)
_REVIEWS = Connection("reviews", _REVIEW)
_FILES = Connection("files", "path changeType")
_AUTHORS = Connection("authors", "name email user { login databaseId }", size=10)
_COMMITS = Connection("commits", f"commit {{ id __typename {_AUTHORS.select()} }}")
_RUNS = Connection(
    "checkRuns",
    "name status conclusion completedAt databaseId permalink",
    "filterBy: {checkType: LATEST}",
)
_SUITES = Connection(
    "checkSuites",
    f"""id __typename status conclusion createdAt updatedAt branch {{ name }}
    workflowRun {{ databaseId url event runNumber runAttempt workflow {{ name resourcePath }} }}
    {_RUNS.select()}""",
)
_DELETION = f"""__typename ... on CommentDeletedEvent
    {{ createdAt actor {_ACTOR} deletedCommentAuthor {_ACTOR} }}"""
_ISSUE_EVENTS = Connection(
    "timelineItems", _DELETION, "itemTypes: [COMMENT_DELETED_EVENT]"
)
_LABELLING = f"{{ createdAt actor {_ACTOR} label {{ name }} }}"
_PULL_EVENTS = Connection(
    "timelineItems",
    f"""{_DELETION}
    ... on HeadRefForcePushedEvent
        {{ createdAt beforeCommit {{ oid }} afterCommit {{ oid }} }}
    ... on LabeledEvent {_LABELLING} ... on UnlabeledEvent {_LABELLING}
    ... on BaseRefChangedEvent {{ createdAt }}
    ... on AutomaticBaseChangeSucceededEvent {{ createdAt }}""",
    """itemTypes: [COMMENT_DELETED_EVENT, HEAD_REF_FORCE_PUSHED_EVENT,
    LABELED_EVENT, UNLABELED_EVENT,
    BASE_REF_CHANGED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT]""",
)

CONNECTIONS = {
    "Repository": (_LABELS,),
    "Issue": (_LABELS, _COMMENTS, _ISSUE_EVENTS),
    "PullRequest": (_LABELS, _COMMENTS, _PULL_EVENTS, _REVIEWS, _FILES, _COMMITS),
    "Commit": (_SUITES, _AUTHORS),
    "CheckSuite": (_RUNS,),
}


def _repository_query(variables: str, selection: str, beside: str = "") -> str:
    return f"""query($owner: String!, $name: String!, {variables}) {{ {beside}
        repository(owner: $owner, name: $name) {{ {selection} }} }}"""


def _thread(kind: str) -> str:
    lists = " ".join(connection.select() for connection in CONNECTIONS[kind])
    return f"id number url {_AUTHOR} {lists}"


_CHECKS = f"""id __typename oid {_SUITES.select()}
    status {{ contexts {{ context state createdAt targetUrl description }} }}"""

_THREAD_FRAGMENT = f"""fragment Thread on IssueOrPullRequest {{
    __typename
    ... on Issue {{ {_thread("Issue")} }}
    ... on PullRequest {{
        {_thread("PullRequest")}
        title body closed locked isDraft mergeable changedFiles
        mergedAt mergedBy {_ACTOR} mergeCommit {{ oid message }}
        baseRefName headRefName headRefOid isCrossRepository maintainerCanModify
        baseRef {{ associatedPullRequests(first: 5, states: OPEN)
            {{ nodes {{ number isCrossRepository }} }} }}
        headRepository {{ nameWithOwner }} headRepositoryOwner {{ __typename }}
        tip: commits(last: 1) {{ totalCount nodes {{ commit {{ {_CHECKS} }} }} }}
    }}
}}"""


_SURROUNDINGS = f"""
    freezes: issues(first: 10, states: OPEN, labels: [$freeze])
        @include(if: $canFreeze) {{ nodes {{ number }} }}
    triage: issues(first: 100, states: OPEN, labels: $triage,
        orderBy: {{field: UPDATED_AT, direction: DESC}})
        @include(if: $canTriage) {{ nodes {{ url title author {_ACTOR} }} }}
    signatures: object(expression: $signatures)
        @include(if: $canSign) {{ ... on Tree {{ entries {{ name }} }} }}"""


def _numbered(count: int) -> tuple[str, str]:
    numbers = " ".join(f"$n{i}: Int!" for i in range(count))
    fields = " ".join(
        f"t{i}: issueOrPullRequest(number: $n{i}) {{ ...Thread }}" for i in range(count)
    )
    return numbers, fields


def threads(count: int) -> str:
    """Threads `t0`, `t1`… for the numbers `$n0`, `$n1`…, and their surroundings."""
    numbers, fields = _numbered(count)
    variables = f"""{numbers} $freeze: String! $canFreeze: Boolean!
        $triage: [String!] $canTriage: Boolean! $signatures: String! $canSign: Boolean!"""
    return _repository_query(variables, f"{_SURROUNDINGS} {fields}") + _THREAD_FRAGMENT


def summaries(count: int) -> str:
    """For the release notes: `t0`, `t1`… for the numbers `$n0`, `$n1`…."""
    fragment = f"""fragment Thread on IssueOrPullRequest {{ __typename
        ... on PullRequest {{ id body author {_ACTOR} {_LABELS.select()} }} }}"""
    return _repository_query(*_numbered(count)) + fragment


def next_pages(wanted: list[tuple[str, Connection]]) -> str:
    """Pages `p0`, `p1`… of the nodes `$id0`, `$id1`…, after `$after0`, `$after1`…."""
    variables, fields = [], []
    for i, (kind, connection) in enumerate(wanted):
        head = "headRefOid" if kind == "PullRequest" else ""
        page = connection.select(f"$after{i}")
        variables.append(f"$id{i}: ID! $after{i}: String!")
        fields.append(f"p{i}: node(id: $id{i}) {{ ... on {kind} {{ {head} {page} }} }}")
    return f"query({' '.join(variables)}) {{ {' '.join(fields)} }}"


def _newest(name: str, nodes: str) -> str:
    return f"{name}(last: 30) {{ pageInfo {{ hasPreviousPage }} nodes {{ {nodes} }} }}"


def _recent(name: str, lists: str) -> str:
    return f"""{name}(first: 50, after: ${name}After,
        orderBy: {{field: UPDATED_AT, direction: DESC}}) @include(if: ${name})
        {{ {_PAGE_INFO} nodes {{ number updatedAt {lists} }} }}"""


_BLOB = "{ ... on Blob { text byteSize isTruncated } }"
_NEWEST_COMMENTS = _newest("comments", _COMMENT)
_NEWEST_REVIEWS = _newest("reviews", f"{_COMMENT} submittedAt")
_COVER = """title body closed locked headRefOid headRefName
    labels(first: 100) { nodes { name } }
    commits(last: 1) { nodes { commit {
        checkSuites(last: 50) { nodes { updatedAt } }
        status { contexts { createdAt } } } } }"""

OVERVIEW = _repository_query(
    """$label: String! $files: Boolean! $branch: String! $hasBranch: Boolean!
    $labelled: Boolean! $labelledAfter: String
    $pullRequests: Boolean! $pullRequestsAfter: String
    $issues: Boolean! $issuesAfter: String""",
    f"""defaultBranchRef {{ name }}
    ... @include(if: $files) {{
        config: object(expression: "HEAD:{_paths.CONFIG}") {_BLOB}
        rules: object(expression: "HEAD:{_paths.RULES}") {_BLOB}
        workflows: object(expression: "HEAD:{_paths.WORKFLOWS}")
            {{ ... on Tree {{ entries {{ name }} }} }}
    }}
    labelled: pullRequests(first: 100, after: $labelledAfter, labels: [$label])
        @include(if: $labelled) {{ {_PAGE_INFO} nodes {{ number }} }}
    onBranch: pullRequests(first: 50, headRefName: $branch,
        orderBy: {{field: UPDATED_AT, direction: DESC}})
        @include(if: $hasBranch) {{ nodes {{ number headRefOid }} }}
    {_recent("pullRequests", f"{_COVER} {_NEWEST_COMMENTS} {_NEWEST_REVIEWS}")}
    {_recent("issues", _NEWEST_COMMENTS)}""",
    beside="viewer { login databaseId }",
)

COMMIT_CHECKS = _repository_query(
    "$oid: GitObjectID!", f"object(oid: $oid) {{ ... on Commit {{ {_CHECKS} }} }}"
)

LABELS = _repository_query("", f"id __typename {_LABELS.select()}")

FILE = _repository_query("$file: String!", "object(expression: $file) { oid }")

FILE_HISTORY = _repository_query(
    "$path: String! $until: GitTimestamp!",
    """defaultBranchRef { target { ... on Commit {
        history(first: 1, path: $path, until: $until) { nodes { oid } } } } }""",
)

COMMIT_AUTHORS = _repository_query(
    "$oid: GitObjectID!",
    f"object(oid: $oid) {{ ... on Commit {{ id __typename {_AUTHORS.select()} }} }}",
)

PROTECTION = _repository_query(
    "$ref: String!",
    """ref(qualifiedName: $ref) {
        refUpdateRule { viewerCanPush requiresSignatures
            requiredApprovingReviewCount requiredStatusCheckContexts }
        rules(first: 100) { nodes { type repositoryRuleset { databaseId } } } }""",
)

PROPOSALS = _repository_query(
    "$branch: String!",
    """pullRequests(first: 100, headRefName: $branch,
        orderBy: {field: UPDATED_AT, direction: DESC})
        { nodes { number body closed isCrossRepository } }""",
)

TRUNK = _repository_query(
    "$ref: String!",
    """ref(qualifiedName: $ref) { target { oid } }
    defaultBranchRef { target { oid ... on Commit { history(first: 100)
        { nodes { oid parents(first: 1) { nodes { oid } } } } } } }""",
)
