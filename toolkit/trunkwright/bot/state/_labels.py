"""The bot's own labels."""

# An index only: it lets one query find every intent, however old.
PENDING_LABEL = "merge pending"
BACKPORT_LABEL = "backport pending"
OWN_LABELS = (PENDING_LABEL, BACKPORT_LABEL)
