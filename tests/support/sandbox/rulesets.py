"""A branch's protection: how the API lists it, and which merges it refuses."""

from tests.support.sandbox.hub_checks import PASSING, SHOWN_EVENTS


def listed_rules(ruleset):
    """(type, parameters), as REST has them."""
    if ruleset.only_signatures or ruleset.requires_signatures:
        yield "required_signatures", None
    if ruleset.only_signatures:
        return
    yield "pull_request", {
        "allowed_merge_methods": list(ruleset.merge_methods),
        "dismiss_stale_reviews_on_push": False,
        "require_code_owner_review": False,
        "require_last_push_approval": ruleset.requires_last_push_approval,
        "required_approving_review_count": 0,
        "required_review_thread_resolution": False,
    }
    if ruleset.required_checks:
        yield "required_status_checks", {
            "required_status_checks": [{"context": c} for c in ruleset.required_checks],
            "strict_required_status_checks_policy": ruleset.requires_up_to_date,
        }
    if ruleset.requires_queue:
        yield "merge_queue", None
    if ruleset.requires_linear_history:
        yield "required_linear_history", None


def _last_push_is_approved(pull):
    log = (a for a in reversed(pull.head_repo.activity) if a.branch == pull.head_branch)
    push = next(log)
    return any(
        review.state == "APPROVED"
        and review.created_at > push.at
        and review.author is not push.actor
        for review in pull.reviews
    )


def is_behind(repo, pull):
    """GitHub minds that only where the base's protection does."""
    ruleset = repo.rulesets.get(pull.base)
    is_strict = ruleset and ruleset.requires_up_to_date and ruleset.required_checks
    return bool(is_strict) and not repo.store.contains(pull.head, repo.base_of(pull))


def violations(ruleset, repo, pull, method):
    if ruleset.requires_queue:
        yield "Changes must be made through the merge queue"
    if ruleset.requires_signatures:  # Nothing here signs a commit.
        yield "Commits must have verified signatures."
    if ruleset.requires_last_push_approval and not _last_push_is_approved(pull):
        yield "New changes require approval from someone other than the last pusher."
    if method not in ruleset.merge_methods:
        yield f"{method.title()} merges are not allowed on this repository."
    if method == "merge" and ruleset.requires_linear_history:
        yield "This branch must not contain merge commits."
    if is_behind(repo, pull):
        count = len(ruleset.required_checks)
        yield f"{count} of {count} required status checks are expected."
    results = {s.context: s.state for s in repo.latest_statuses(pull.head)}
    for suite in repo.suites:
        if suite.sha == pull.head and (
            suite.event in SHOWN_EVENTS or not suite.workflow
        ):
            results |= {job.name: job.conclusion for job in suite.jobs}
    for name in ruleset.required_checks:
        if results.get(name) not in PASSING:
            yield f'Required status check "{name}" is not successful.'
