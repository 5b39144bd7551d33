"""The bot's own labels."""

# An index only: it lets one query find every intent, however old.
PENDING_LABEL = "merge pending"
BACKPORT_LABEL = "backport pending"
# Beside the first, on a `merge --auto` that waits for a person. Not every run reads those.
IDLE_LABEL = "merge idle"
OWN_LABELS = (PENDING_LABEL, BACKPORT_LABEL, IDLE_LABEL)
