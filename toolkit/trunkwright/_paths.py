"""Where Trunkwright's files live in a repository."""

from collections.abc import Collection, Iterable

CONFIG = ".github/trunkwright.yml"
RULES = ".github/merge_rules.yaml"
SCHEMA = ".github/trunkwright.schema.json"
WORKFLOWS = ".github/workflows"
BOT_WORKFLOW = "trunkwright.yml"
RELAY_WORKFLOW = "trunkwright-relay.yml"
LINT_WORKFLOW = "trunkwright-lint.yml"
NOTES_WORKFLOW = "trunkwright-notes.yml"
HEALTH_WORKFLOW = "trunkwright-health.yml"
OWN_WORKFLOWS = frozenset(
    {BOT_WORKFLOW, RELAY_WORKFLOW, NOTES_WORKFLOW, HEALTH_WORKFLOW}
)
OWN_JOBS = frozenset({"bot", "doctor", "wake", "relay", "notes", "health"})
QUEUE_STATE_BRANCH = "trunkwright/line"
QUEUE_STATE_FILE = "queue.json"
FLAKES_BRANCH = "trunkwright/flakes"
FLAKES_FILE = "flakes.json"
CANDIDATE_PREFIX = "trunkwright/queue/"
SOME_CANDIDATE = f"{CANDIDATE_PREFIX}1-0"
QUEUE_BRANCHES = (QUEUE_STATE_BRANCH, SOME_CANDIDATE)
WATCH_BRANCH = "trunkwright/watch"
WATCH_FILE = "watch.json"
PROBE_PREFIX = "trunkwright/search/"
SOME_PROBE = f"{PROBE_PREFIX}0-0"
RELEASE_PREFIX = "trunkwright/release/"
# The job that ends a CI workflow by starting the bot. It is no check.
WAKE_JOB = "wake-trunkwright"


def branch_in_the_way(branches: Collection[str], new: Iterable[str]) -> str | None:
    """Return a branch whose name is a folder of a new one's, or the other way round."""
    pairs = ((a, b) for b in new for a in sorted(branches))
    return next(
        (a for a, b in pairs if a.startswith(f"{b}/") or b.startswith(f"{a}/")), None
    )
