"""The GraphQL that the bot sends. Users' values travel as variables, never in the text.

A list costs the product of the page sizes around it, and 149 of those make one point.
So an outer list is kept as short as it can be, and its own size is free.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from trunkwright import _paths
from trunkwright.forge import _suites
from trunkwright.forge._client import PAGE, Json
from trunkwright.forge._model import ListSizes, Scope

# A summary of a pull request has five lists, and one of an issue has one.
PULLS_FOR_A_POINT = 29
_FIRST_PULLS, _FIRST_ISSUES = 25, 17
NEWEST_COMMENTS = 50

_ACTOR = "{ __typename login }"
_AUTHOR = "author { __typename login ... on User { databaseId } }"
_PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_COMMENT = f"""url body createdAt lastEditedAt createdViaEmail authorAssociation
    {_AUTHOR} editor {_ACTOR}"""
_REVIEW = f"{_COMMENT} submittedAt state"
_SUITE = """status conclusion createdAt updatedAt branch { name }
    workflowRun { databaseId url event runNumber workflow { name resourcePath } }"""
_STATUSES = "status { contexts { context state createdAt targetUrl description } }"
_BY_UPDATE = "orderBy: {field: UPDATED_AT, direction: DESC}"


@dataclass(frozen=True)
class Connection:
    """A list that comes in pages. Whatever holds one selects `id` and `__typename`."""

    name: str
    nodes: str
    arguments: str = ""

    def select(self, size: int = PAGE, after: str = "null") -> str:
        arguments = f"first: {size}, after: {after} {self.arguments}"
        return f"{self.name}({arguments}) {{ {_PAGE_INFO} nodes {{ {self.nodes} }} }}"


_LABELS = Connection("labels", "name")
_COMMENTS = Connection("comments", _COMMENT)
_REVIEWS = Connection(
    "reviews", f"{_REVIEW} authorCanPushToRepository commit {{ oid }}"
)
_FILES = Connection("files", "path changeType")
_AUTHORS = Connection("authors", "name email user { login databaseId }")
_COMMITS = Connection(
    "commits", f"commit {{ id __typename message committedDate {_AUTHORS.select(10)} }}"
)
_RUNS = Connection(
    "checkRuns",
    "name status conclusion startedAt completedAt databaseId permalink detailsUrl",
    "filterBy: {checkType: LATEST}",
)
_SUITES = Connection("checkSuites", f"id __typename {_SUITE} {_RUNS.select()}")
_DELETION = f"""__typename ... on CommentDeletedEvent
    {{ createdAt actor {_ACTOR} deletedCommentAuthor {_ACTOR} }}"""
_ISSUE_EVENTS = Connection(
    "timelineItems", _DELETION, "itemTypes: [COMMENT_DELETED_EVENT]"
)
_LABEL_EVENT = f"{{ createdAt actor {_ACTOR} label {{ name }} }}"
_PULL_EVENTS = Connection(
    "timelineItems",
    f"""{_DELETION}
    ... on HeadRefForcePushedEvent
        {{ createdAt beforeCommit {{ oid }} afterCommit {{ oid }} }}
    ... on LabeledEvent {_LABEL_EVENT} ... on UnlabeledEvent {_LABEL_EVENT}
    ... on ReadyForReviewEvent {{ createdAt }}
    ... on BaseRefChangedEvent {{ createdAt previousRefName currentRefName }}
    ... on AutomaticBaseChangeSucceededEvent {{ createdAt oldBase newBase }}
    ... on AddedToMergeQueueEvent {{ createdAt actor {_ACTOR} }}
    ... on RemovedFromMergeQueueEvent {{ createdAt actor {_ACTOR} reason }}""",
    """itemTypes: [COMMENT_DELETED_EVENT, HEAD_REF_FORCE_PUSHED_EVENT,
    LABELED_EVENT, UNLABELED_EVENT, READY_FOR_REVIEW_EVENT,
    ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT,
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


def with_cost(query: str) -> str:
    """Return the query with a field that asks for its cost."""
    return query.replace("{", "{ rateLimit { cost }", 1)


def numbered(numbers: Sequence[int]) -> Json:
    """Return the variables `n0`, `n1` and so on for these numbers."""
    return {f"n{i}": number for i, number in enumerate(numbers)}


def _by_number(count: int, thread: str, variables: str = "", beside: str = "") -> str:
    """Return a query with the fields `t0`, `t1` and so on, for the numbers `$n0`, `$n1`
    and so on.
    """
    numbers = " ".join(f"$n{i}: Int!" for i in range(count))
    fields = " ".join(
        f"t{i}: issueOrPullRequest(number: $n{i}) {{ ...Thread }}" for i in range(count)
    )
    query = _repository_query(f"{numbers} {variables}", f"{beside} {fields}")
    return f"{query} fragment Thread on IssueOrPullRequest {{ {thread} }}"


# Snapshots


def _thread(kind: str, sizes: ListSizes) -> str:
    lists = (
        c.select(sizes.commits if c is _COMMITS else PAGE) for c in CONNECTIONS[kind]
    )
    return f"id number url locked {_AUTHOR} {' '.join(lists)}"


def _checks(suites: int) -> str:
    return f"id __typename oid {_SUITES.select(suites)} {_STATUSES}"


_PULL_FIELDS = "title body closed isDraft baseRefName headRefName headRefOid"
NEWEST_COMMITS = 50
_TRUNK_MESSAGES = f"""trunk: defaultBranchRef {{ target {{ ... on Commit {{
    history(first: {NEWEST_COMMITS}) {{ nodes {{ message committedDate }} }} }} }} }}"""
_SURROUNDINGS = {
    "freeze": (
        "String!",
        "freezes: issues(first: 10, states: OPEN, labels: [$freeze]) { nodes { number } }",
    ),
    "triage": (
        "[String!]",
        f"""triage: issues(first: 100, states: OPEN, labels: $triage, {_BY_UPDATE})
            {{ nodes {{ url title author {_ACTOR} }} }}""",
    ),
    "signatures": (
        "String!",
        "signatures: object(expression: $signatures) { ... on Tree { entries { name } } }",
    ),
}


def scope_variables(scope: Scope) -> Json:
    """Return the variables for what is read beside a pull request."""
    signatures = scope.signatures and f"refs/heads/{scope.signatures}"
    values = (scope.freeze_label, scope.triage_labels, signatures)
    return {n: value for n, value in zip(_SURROUNDINGS, values, strict=True) if value}


def threads(count: int, scope: Scope, sizes: ListSizes) -> str:
    """Return the query for the snapshots of so many threads."""
    wanted = {name: _SURROUNDINGS[name] for name in scope_variables(scope)}
    thread = f"""__typename
        ... on Issue {{ {_thread("Issue", sizes)} }}
        ... on PullRequest {{
            {_thread("PullRequest", sizes)} {_PULL_FIELDS} createdAt updatedAt
            mergeable changedFiles isInMergeQueue
            mergedAt mergedBy {_ACTOR} mergeCommit {{ oid message }}
            isCrossRepository maintainerCanModify baseRef {{ target {{ oid }} }}
            headRepository {{ nameWithOwner }} headRepositoryOwner {{ __typename }}
            tip: commits(last: 1)
                {{ totalCount nodes {{ commit {{ {_checks(sizes.suites)} }} }} }}
        }}"""
    variables = " ".join(f"${name}: {kind}" for name, (kind, _) in wanted.items())
    beside = " ".join((_TRUNK_MESSAGES, *(field for _, field in wanted.values())))
    return _by_number(count, thread, variables, beside)


def summaries(count: int) -> str:
    """Return the query for what the release notes need of so many pull requests."""
    fields = f"id body mergeCommit {{ oid }} author {_ACTOR} {_LABELS.select()}"
    return _by_number(count, f"__typename ... on PullRequest {{ {fields} }}")


def next_pages(wanted: list[tuple[str, Connection]]) -> str:
    """Return the query for further pages: `p0` is that of the node `$id0` after
    `$after0`, and so on.
    """
    variables, fields = [], []
    for i, (kind, connection) in enumerate(wanted):
        head = "headRefOid" if kind == "PullRequest" else ""
        page = connection.select(after=f"$after{i}")
        variables.append(f"$id{i}: ID! $after{i}: String")
        fields.append(f"p{i}: node(id: $id{i}) {{ ... on {kind} {{ {head} {page} }} }}")
    return f"query({' '.join(variables)}) {{ {' '.join(fields)} }}"


# Summaries of threads


def _newest(name: str, nodes: str) -> str:
    return f"""{name}(last: {NEWEST_COMMENTS})
        {{ totalCount pageInfo {{ hasPreviousPage }} nodes {{ {nodes} }} }}"""


_ISSUE_SUMMARY = f"""number url updatedAt locked authorAssociation author {_ACTOR}
    {_newest("comments", _COMMENT)}"""
_PULL_SUMMARY = f"""{_ISSUE_SUMMARY} {_PULL_FIELDS} changedFiles {_newest("reviews", _REVIEW)}
    labels(first: 100) {{ nodes {{ name }} }}
    commits(last: 1) {{ totalCount nodes {{ commit {{ oid {_STATUSES}
        checkSuites(last: {_suites.NEWEST}) {{ totalCount nodes {{ {_SUITE} }} }} }} }} }}"""


def _recent(name: str, size: int, after: str = "null") -> str:
    nodes = _ISSUE_SUMMARY if name == "issues" else _PULL_SUMMARY
    return f"""{name}(first: {size}, after: {after}, {_BY_UPDATE})
        {{ {_PAGE_INFO} nodes {{ {nodes} }} }}"""


def _labelled(name: str, page: str, label: str) -> str:
    return f"""{name}: pullRequests({page}, labels: [${label}])
        {{ {_PAGE_INFO} nodes {{ number }} }}"""


def _both_ends(label: str) -> str:
    """Select the first and the last hundred with a label: twice as many, for no further request."""
    first = _labelled(label, "first: 100", label)
    return f"{first} {_labelled(f'{label}End', 'last: 100', label)}"


_BLOB = "{ ... on Blob { text byteSize isTruncated } }"
_VIEWER = "viewer { login databaseId }"
_QUEUE = f"refs/heads/{_paths.QUEUE_STATE_BRANCH}"
_FLAKES = f"refs/heads/{_paths.FLAKES_BRANCH}"
_WATCH = f"refs/heads/{_paths.WATCH_BRANCH}"
_SETTINGS = f"""defaultBranchRef {{ name }}
    watch: ref(qualifiedName: "{_WATCH}") {{ target {{ oid }} }}
    watchFile: object(expression: "{_WATCH}:{_paths.WATCH_FILE}") {_BLOB}
    queue: ref(qualifiedName: "{_QUEUE}") {{ target {{ oid }} }}
    queueFile: object(expression: "{_QUEUE}:{_paths.QUEUE_STATE_FILE}") {_BLOB}
    flakes: ref(qualifiedName: "{_FLAKES}") {{ target {{ oid }} }}
    flakesFile: object(expression: "{_FLAKES}:{_paths.FLAKES_FILE}") {_BLOB}
    config: object(expression: "HEAD:{_paths.CONFIG}") {_BLOB}
    rules: object(expression: "HEAD:{_paths.RULES}") {_BLOB}
    workflows: object(expression: "HEAD:{_paths.WORKFLOWS}")
        {{ ... on Tree {{ entries {{ name }} }} }}"""

SETTINGS = _repository_query("", _SETTINGS, beside=_VIEWER)


def overview(shrink: int = 1) -> str:
    """Return a run's first query. `shrink` divides the pages of recent threads."""
    return _repository_query(
        "$pending: String! $idle: String! $branch: String! $hasBranch: Boolean!",
        f"""{_SETTINGS}
    {_both_ends("pending")} {_both_ends("idle")}
    onBranch: pullRequests(first: 50, headRefName: $branch, {_BY_UPDATE})
        @include(if: $hasBranch) {{ nodes {{ number headRefOid }} }}
    {_recent("pullRequests", _FIRST_PULLS // shrink)}
    {_recent("issues", _FIRST_ISSUES // shrink)}""",
        beside=_VIEWER,
    )


MORE_LABELLED = _repository_query(
    "$label: String! $after: String",
    _labelled("labelled", "first: 100, after: $after", "label"),
)


def more_recent(name: str, shrink: int = 1) -> str:
    """Return the query for the next page of recently updated issues or pull requests."""
    size = PAGE if name == "issues" else PULLS_FOR_A_POINT
    return _repository_query("$after: String", _recent(name, size // shrink, "$after"))


def thread_summaries(count: int) -> str:
    """Return the query for the summaries of so many threads."""
    return _by_number(
        count,
        f"... on Issue {{ {_ISSUE_SUMMARY} }} ... on PullRequest {{ {_PULL_SUMMARY} }}",
    )


# Commits, files and branches

COMMIT_CHECKS = _repository_query(
    "$oid: GitObjectID!", f"object(oid: $oid) {{ ... on Commit {{ {_checks(PAGE)} }} }}"
)

LABELS = _repository_query("", f"id __typename {_LABELS.select()}")

FILE = _repository_query("$file: String!", "object(expression: $file) { oid }")


def files(count: int, with_text: bool) -> str:
    """Return the query for so many files. Each variable has the form `REF:PATH`."""
    fields = _BLOB if with_text else "{ oid }"
    names = [f"f{i}" for i in range(count)]
    return _repository_query(
        " ".join(f"${name}: String!" for name in names),
        " ".join(f"{name}: object(expression: ${name}) {fields}" for name in names),
    )


TRIAGE_ISSUES = _repository_query("$triage: [String!]", _SURROUNDINGS["triage"][1])
FOLDER = _repository_query(
    "$folder: String!",
    "object(expression: $folder) { ... on Tree { entries { name } } }",
)

COMMIT_BY_EMAIL = _repository_query(
    "$email: String!",
    f"""defaultBranchRef {{ target {{ ... on Commit {{
        history(first: 1, author: {{emails: [$email]}})
            {{ nodes {{ authors(first: 1) {{ nodes {{ {_AUTHORS.nodes} }} }} }} }} }} }} }}""",
)

RECENT_CHECKS = _repository_query(
    "",
    f"""pullRequests(first: 8, {_BY_UPDATE}) {{ nodes {{ commits(last: 1) {{ nodes {{ commit {{
        status {{ contexts {{ context }} }}
        checkSuites(first: 28) {{ nodes {{ workflowRun {{ workflow {{ name }} }}
            checkRuns(first: 100) {{ nodes {{ name }} }} }} }} }} }} }} }} }}""",
)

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
        refUpdateRule { viewerCanPush requiresSignatures requiresLinearHistory
            requiredApprovingReviewCount requiredStatusCheckContexts }
        rules(first: 100) { nodes { type repositoryRuleset { databaseId } } } }""",
)

_USER_OF_BRANCH = f"nodes {{ number createdAt isCrossRepository author {_ACTOR} }}"
BRANCH_USE = _repository_query(
    "$ref: String!",
    f"""ref(qualifiedName: $ref) {{
        open: associatedPullRequests(first: 10, states: OPEN) {{ {_USER_OF_BRANCH} }}
        merged: associatedPullRequests(last: 10, states: MERGED) {{ {_USER_OF_BRANCH} }}
        closed: associatedPullRequests(last: 10, states: CLOSED) {{ {_USER_OF_BRANCH} }} }}""",
)

TRUNK = _repository_query(
    "$ref: String!",
    """ref(qualifiedName: $ref) { target { oid } }
    defaultBranchRef { target { oid ... on Commit { history(first: 100)
        { nodes { oid parents(first: 1) { nodes { oid } } } } } } }""",
)

MERGE_SETTINGS = _repository_query(
    "$branch: String!",
    """squashMergeAllowed mergeCommitAllowed viewerPermission
    mergeQueue(branch: $branch) { id }""",
)


def queue_view(bases: int, candidates: int, scope: Scope) -> str:
    """Return the query for the queue's base refs `$b0`, its commits `$c0` and their
    branches `$r0`, and so on.
    """
    variables, fields = [], []
    for i in range(bases):
        variables.append(f"$b{i}: String!")
        tree = "target { ... on Commit { tree { oid } } }"
        rules = "rules(first: 100) { nodes { type } }"
        fields.append(f"b{i}: ref(qualifiedName: $b{i}) {{ {tree} {rules} }}")
    for i in range(candidates):
        variables.append(f"$c{i}: GitObjectID! $r{i}: String!")
        fields.append(
            f"c{i}: object(oid: $c{i}) {{ ... on Commit {{ {_checks(20)} }} }}"
        )
        fields.append(f"r{i}: ref(qualifiedName: $r{i}) {{ target {{ oid }} }}")
    for name in scope_variables(scope):
        variables.append(f"${name}: {_SURROUNDINGS[name][0]}")
        fields.append(_SURROUNDINGS[name][1])
    return _repository_query(" ".join(variables), " ".join(fields))


_BARE_SUITES = f"nodes {{ id __typename {_SUITE} }}"
_ISSUE = f"nodes {{ url title body author {_ACTOR} }}"
# Without jobs, since each run of the bot adds a suite to trunk's tip. CI's come first.
TRUNK_RUNS = _repository_query(
    "$start: String! $commits: Int! $suites: Int! $label: String!",
    f"""object(expression: $start) {{ oid ... on Commit {{
        newest: checkSuites(last: $suites) {{ {_BARE_SUITES} }}
        history(first: $commits) {{ nodes {{ oid messageHeadline committedDate {_STATUSES}
            parents(first: 1) {{ nodes {{ oid }} }}
            checkSuites(first: $suites) {{ {_BARE_SUITES} }} }} }} }} }}
    issues(first: 10, states: OPEN, labels: [$label], {_BY_UPDATE}) {{ {_ISSUE} }}""",
)
LABELLED_ISSUES = _repository_query(
    "$label: String!",
    f"issues(first: 100, labels: [$label], {_BY_UPDATE}) {{ {_ISSUE} }}",
)


def branch_checks(count: int) -> str:
    """Return the query for the checks on the tips of the refs `$r0`, `$r1` and so on."""
    tip = f"target {{ ... on Commit {{ {_checks(20)} }} }}"
    return _repository_query(
        " ".join(f"$r{i}: String!" for i in range(count)),
        " ".join(f"r{i}: ref(qualifiedName: $r{i}) {{ {tip} }}" for i in range(count)),
    )


def comment_times(count: int) -> str:
    """Return the query for when the last comments of so many pull requests were written."""
    lists = (
        f"{name}(last: {PAGE}) {{ nodes {{ url createdAt }} }}"
        for name in ("comments", "reviews")
    )
    return _by_number(count, f"... on PullRequest {{ {' '.join(lists)} }}")


ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
    enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head})
        { clientMutationId } }"""
DEQUEUE = """mutation($id: ID!) {
    dequeuePullRequest(input: {id: $id}) { clientMutationId } }"""

LATELY_MERGED = _repository_query(
    "",
    f"pullRequests(first: 100, states: MERGED, {_BY_UPDATE}) {{ nodes {{ headRefName }} }}",
)
NEWEST_PULLS = _repository_query(
    "",
    f"pullRequests(first: 10, {_BY_UPDATE}) {{ nodes {{ id number headRefOid baseRefName mergeStateStatus }} }}",
)
