"""What one commit's message says, in the bot's form and in those from before it."""

import re
from dataclasses import dataclass

from trunkwright.notes._history import Commit

_MERGE = re.compile(r"Merge pull request #([0-9]{1,9}) from \S+")
LAST_NUMBER = re.compile(r"\(#([0-9]{1,9})\)$")
_TRAILER = re.compile(
    r"\n(?:Label: (.+)"
    r"|Pull[- ]Request(?:[- ]resolved)?: (https?://[\w:/.-]+/pull/[0-9]{1,9})\b"
    r"|(?i:co-authored-by): *([^<\n]*[^<\s]))"
)
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
# What is no part of a note: a heading, a fence, a trailer.
_AFTER_NOTE = (
    r"(?:\#|```|[\w-]{1,40}-[\w-]{1,40}: |Pull Request resolved:|Approved by:"
    r"|\(cherry picked from commit |-{3,}$|[*_]{0,2}(?:test plan|differential revision)\W*:)"
)
_NOTE = re.compile(
    r"^(?:\#{1,6} +release[ -]notes?:? *\n|[*_]{0,2}release[ -]notes?[*_]{0,2}:[*_]{0,2}"
    rf"|```release-notes?)\s*(?!^{_AFTER_NOTE})(.*?)(?=\n *\n|\n{_AFTER_NOTE}|\Z)",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)


@dataclass(slots=True, eq=False)
class Change:
    commit: Commit
    title: str
    # Its pull request's. A number from a subject may be an issue's; a URL is sure.
    number: int | None
    url: str | None
    description: str
    labels: tuple[str, ...]
    authors: list[str]
    login: str | None = None

    @property
    def text(self) -> str:
        """The `Release note:` section, unless it is one word such as NONE; or the title."""
        if "note" in self.description.lower():
            match = _NOTE.search(_HTML_COMMENT.sub("", self.description))
            if match and len(words := match[1].split()) > 1:
                return " ".join(words)
        return self.title


def read_change(commit: Commit) -> Change:
    title, _, description = commit.message.partition("\n")
    number, url, labels, authors = None, None, [], [commit.author]
    for label, address, name in _TRAILER.findall(description):
        if label:
            labels.append(label)
        elif address:
            url = address
        elif name not in authors:
            authors.append(name)
    if "\nTrunkwright-Format: " in description:
        description = description.rstrip().rpartition("\n\n")[0]
    else:
        labels.clear()
    title = title.strip()
    if last := LAST_NUMBER.search(title):
        title, number = title[: last.start()].rstrip() or title, int(last[1])
    elif len(commit.parents) > 1 and (merge := _MERGE.match(title)):
        first, _, description = description.strip().partition("\n")
        title, number = first or title, int(merge[1])
    if url:
        number = int(url.rpartition("/")[2])
    return Change(commit, title, number, url, description, tuple(labels), authors)
