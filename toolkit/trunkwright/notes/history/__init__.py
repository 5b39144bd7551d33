"""Which changes a range of commits ships."""

from trunkwright.notes.history._backports import (
    bare_title,
    has_backport_title,
    original_number,
)
from trunkwright.notes.history._change import (
    Change,
    Trust,
    line_of,
    read_change,
    split_number,
)
from trunkwright.notes.history._commits import (
    Commit,
    ask,
    authors_up_to,
    contains,
    date_of,
    distance,
    file_at,
    find,
    lines_with,
    log,
    plain_files,
    require_whole_history,
    resolve,
    trunk,
)
from trunkwright.notes.history._moves import of_package
from trunkwright.notes.history._reverts import (
    read_subject,
    reverted_commits,
    reverted_pulls,
    standing,
)
from trunkwright.notes.history._selection import new_changes

__all__ = [
    "Change",
    "Commit",
    "Trust",
    "ask",
    "authors_up_to",
    "bare_title",
    "contains",
    "date_of",
    "distance",
    "file_at",
    "find",
    "has_backport_title",
    "line_of",
    "lines_with",
    "log",
    "new_changes",
    "of_package",
    "original_number",
    "plain_files",
    "read_change",
    "read_subject",
    "require_whole_history",
    "resolve",
    "reverted_commits",
    "reverted_pulls",
    "split_number",
    "standing",
    "trunk",
]
