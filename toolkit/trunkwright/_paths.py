"""Where Trunkwright's files live in a repository."""

CONFIG = ".github/trunkwright.yml"
RULES = ".github/merge_rules.yaml"
SCHEMA = ".github/trunkwright.schema.json"
WORKFLOWS = ".github/workflows"
BOT_WORKFLOW = "trunkwright.yml"
RELAY_WORKFLOW = "trunkwright-relay.yml"
LINT_WORKFLOW = "trunkwright-lint.yml"
NOTES_WORKFLOW = "trunkwright-notes.yml"
OWN_WORKFLOWS = frozenset({BOT_WORKFLOW, RELAY_WORKFLOW, NOTES_WORKFLOW})
OWN_JOBS = frozenset({"bot", "doctor", "wake", "relay", "notes"})
QUEUE_STATE_BRANCH = "trunkwright/line"
QUEUE_STATE_FILE = "queue.json"
CANDIDATE_PREFIX = "trunkwright/queue/"
SOME_CANDIDATE = f"{CANDIDATE_PREFIX}1-0"
# The job that ends a CI workflow by starting the bot. It is no check.
WAKE_JOB = "wake-trunkwright"
