"""The labels that only somebody with write access may have the bot change."""

from fnmatch import fnmatchcase

from trunkwright.settings import RESTRICTED_LABELS, TRIAGE_LABELS, Config

STARTS_CI = "ciflow/*"
# PyTorch's names for the labels that excuse a failure or vouch for an issue.
_EXCUSES = ("skip-*", "skipped", "suppress-*", "unstable", "actionable")


def is_restricted(label: str, config: Config) -> bool:
    label = label.lower()
    if label == (config.freeze_label or "").lower() or config.is_hold(label):
        return True
    triage = TRIAGE_LABELS if config.triage else ()
    patterns = (STARTS_CI, *_EXCUSES, *triage, *RESTRICTED_LABELS.of(config))
    return any(
        fnmatchcase(label, pattern.lower().replace("[", "[[]")) for pattern in patterns
    )
