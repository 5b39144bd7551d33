"""Reads merges, forced merges, excuses and reverts from the default branch's own commits.

The trailers are those of docs/formats.md, and pytorchbot's. Most commits are only
counted, so that a long history takes little longer than `git log`.
"""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from trunkwright import _git, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.health._report import (
    Bypass,
    Day,
    FlakyTest,
    ForcedMerge,
    History,
    PassedOver,
    Report,
    Revert,
)
from trunkwright.notes.history import (
    Change,
    Commit,
    read_change,
    read_subject,
    reverted_commits,
    reverted_pulls,
    split_number,
)

_SECONDS_A_DAY = 86_400
_OURS = "\nTrunkwright-Format: "
_PYTORCHBOTS_REVERT = re.compile(
    r"^Reverted https?://\S+ on behalf of (?:\S*/|@)?(\S+)(?: due to ((?:.|\n(?!\n)){1,2000}))?",
    re.MULTILINE,
)
_TRAILER = re.compile(r"\n((?:Force|Skipped|Excuse|Retried|Revert)[\w-]*): (.*)")
_MERGE_COMMAND = re.compile(r"\nMerge-Command: \S+/pull/([0-9]{1,9})#([\w-]+)")
# What git, GitHub and other tools write into a revert by themselves.
_NO_REASON = re.compile(
    r"This reverts |Reverts |cc:? @|\* Revert |[-#<]|(?!Reason)[\w-]+( [\w-]+){0,2}:\s"
)
# The values of a matrix stand in brackets too, and do not look like this.
_TEST_ID = re.compile(r"::| [>›] |\btest_|^Test[A-Z_]|^\w*Tests?\.\w")
_NAMES_A_PULL = re.compile(r"\nPull[- ]Request(?: resolved)?: https?://")


class Landing(NamedTuple):
    """One of the branch's own commits."""

    sha: str
    time: int
    parents: str
    author: str
    message: str

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.time, UTC)

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()

    def as_change(self) -> Change:
        commit = Commit(self.sha, self.parents.split(), self.author, "", self.message)
        return read_change(commit)

    def entry(self) -> tuple[str, str, datetime]:
        """Return its id, its pull request's title with the number, and its time."""
        title = self.subject
        if " " in self.parents and (change := self.as_change()).number:
            title = f"{change.title} (#{change.number})"
        return self.sha, title, self.at

    def own_trailers(self) -> str:
        """Return the block that the bot wrote, which a description's lines are not in."""
        mark = self.message.rfind(_OURS)
        return (
            self.message[self.message.rfind("\n\n", 0, mark) : mark] if mark > 0 else ""
        )

    def command(self) -> tuple[int, str] | None:
        """Return the pull request and the key of the comment that asked for its merge."""
        match = _MERGE_COMMAND.search(self.own_trailers())
        return (int(match[1]), match[2]) if match else None


def read_log(*arguments: str, lines: Sequence[str] = ()) -> list[Landing]:
    """Return the commits that `git log` lists."""
    options = (
        "-z",
        "--no-show-signature",
        "--encoding=UTF-8",
        "--format=%H%n%ct%n%P%n%an%n%B",
    )
    given = "".join(f"{line}\n" for line in lines).encode()
    records = _git.records("log", *options, *arguments, "--", input=given)
    try:
        return [
            Landing(sha, int(time or 0), parents, author, message)
            for sha, time, parents, author, message in (
                r.split("\n", 4) for r in records
            )
        ]
    except _git.Failed as error:
        raise TrunkwrightError(f"git log failed: {error}") from None


def _split_brackets(text: str) -> tuple[str, str]:
    """Split `NAME (REST)` at the bracket that the last one closes."""
    depth = 0
    for place in range(len(text) - 1, 0, -1) if text.endswith(")") else ():
        if not (depth := depth + (text[place] == ")") - (text[place] == "(")):
            return text[:place].rstrip(), text[place + 1 : -1]
    return text, ""


def _passed_over(
    landing: Landing, trailers: Sequence[tuple[str, str]]
) -> Iterator[PassedOver]:
    entry, last = landing.entry(), dict(trailers)
    for key, value in trailers:
        if key == "Excused-Check":
            who = last.get("Excused-by"), last.get("Excuse-Reason")
            yield PassedOver(*entry, value, "merge -i", *who)
        elif key == "Excused-Failure":
            yield PassedOver(*entry, *_split_brackets(value))
        elif key == "Retried-Check":
            check, rest = _split_brackets(value)
            tests = rest.split(", ") if _TEST_ID.search(rest) else []
            yield PassedOver(*entry, check if tests else value, "retried", tests=tests)


def _forced(landing: Landing, trailers: Sequence[tuple[str, str]]) -> ForcedMerge:
    words = {
        "Skipped-Check": "",
        "Skipped-Freeze": "the freeze ",
        "Skipped-Queue": "the queue of ",
    }
    skipped = [words[key] + value for key, value in trailers if key in words]
    last = dict(trailers)
    return ForcedMerge(
        *landing.entry(), last["Forced-by"], last.get("Force-Reason", ""), skipped
    )


def _revert(landing: Landing, change: Change, trailers: dict[str, str]) -> Revert:
    entry = landing.entry()
    if by := trailers.get("Reverted-by"):
        return Revert(
            *entry, by, trailers.get("Revert-Reason"), trailers.get("Revert-Class")
        )
    if match := _PYTORCHBOTS_REVERT.search(landing.message):
        said = (match[2] or "").partition(" ([comment](")[0].strip()
        return Revert(*entry, match[1], said or None, None)
    description = change.description.strip().removeprefix("Summary:")
    paragraphs = map(str.strip, description.split("\n\n"))
    reason = next(
        (text for text in paragraphs if text and not _NO_REASON.match(text)), None
    )
    return Revert(*entry, landing.author, reason, None)


class _Reverts:
    """Finds the commit that each revert undid: by its id, its pull request or its title."""

    def __init__(self, landings: Sequence[Landing]) -> None:
        self._landings, self.found = landings, list[tuple[int, Change, Revert]]()

    def add(self, place: int, trailers: dict[str, str]) -> bool:
        """Note the commit if it is a revert, and return whether it is."""
        landing = self._landings[place]
        subject = read_subject((change := landing.as_change()).title)
        is_revert = "Reverted-by" in trailers or bool(subject and subject.is_revert)
        if is_revert:
            self.found.append((place, change, _revert(landing, change, trailers)))
        return is_revert

    def _places_by_name(self) -> dict[object, list[int]]:
        places: dict[object, list[int]] = defaultdict(list)
        for place, landing in enumerate(self._landings):
            title = landing.entry()[1] if " " in landing.parents else landing.subject
            for name in split_number(title):
                places[name].append(place)
        return places

    def with_targets(self) -> list[Revert]:
        claims = [reverted_commits(change)[:1] for _, change, _ in self.found]
        known = {landing.sha: landing for landing in self._landings}
        # These landed before the period.
        if older := [sha for claim in claims for sha in claim if sha not in known]:
            options = ("--no-walk", "--ignore-missing", "--stdin")
            known |= {
                landing.sha: landing for landing in read_log(*options, lines=older)
            }
        by_name: dict[object, list[int]] = {}
        for (place, change, revert), claim in zip(self.found, claims, strict=True):
            target = next((known[sha] for sha in claim if sha in known), None)
            if not target:
                by_name, subject = by_name or self._places_by_name(), read_subject(
                    change.title
                )
                names = (
                    *reverted_pulls(change),
                    *(filter(None, subject[:0:-1]) if subject else ()),
                )
                earlier = (
                    p for name in names for p in by_name.get(name, ()) if p > place
                )
                target = next((self._landings[p] for p in earlier), None)
            if target:
                revert.reverted_commit = target.sha
                revert.seconds = max(self._landings[place].time - target.time, 0)
        return [revert for *_, revert in self.found]


def _count_since_adoption(landings: Sequence[Landing]) -> int:
    """Count the newest commits, before each of which the bot's config was already there."""

    def lacked_config(landing: Landing) -> bool:
        return bool(
            _git.run("cat-file", "-e", f"{landing.sha}^:{_paths.CONFIG}").returncode
        )

    if not landings or lacked_config(landings[0]):
        return 0
    return bisect.bisect(landings, False, key=lacked_config)


def _days(report: Report, counts: Counter[tuple[int, str]]) -> list[Day]:
    first, last = (
        int(at.timestamp()) // _SECONDS_A_DAY for at in (report.since, report.until)
    )
    kinds = ("merge", "forced", "revert", "other")
    return [
        Day(
            report.since.date() + timedelta(day - first),
            *(counts[day, kind] for kind in kinds),
        )
        for day in range(first, last + 1)
    ]


def read_history(report: Report, landings: Sequence[Landing]) -> History:
    """Sort the period's commits, which come newest first."""
    history, reverts = History(), _Reverts(landings)
    kinds: list[tuple[int, str]] = []
    # The commits that no bot made, each with whether it names a pull request.
    by_hand: list[tuple[int, bool]] = []
    since_first_by_a_bot, latest = 0, int(report.until.timestamp())
    for place, landing in enumerate(landings):
        message, trailers, bot = landing.message, [], None
        day, title = (
            min(landing.time, latest) // _SECONDS_A_DAY,
            landing.subject,
        )
        if _OURS in message:
            bot, trailers = "trunkwright", _TRAILER.findall(landing.own_trailers())
        elif (
            "\nApproved by:" in message and "\nPull Request resolved: " in message
        ) or ("\nReverted http" in message and _PYTORCHBOTS_REVERT.search(message)):
            bot = "pytorchbot"
        is_merge = bool(
            bot
            or split_number(title)[1]
            or _NAMES_A_PULL.search(message)
            or (" " in landing.parents and landing.as_change().number)
        )
        if bot:
            history.bot, since_first_by_a_bot = history.bot or bot, place + 1
        else:
            by_hand.append((place, is_merge))
        may_revert = (
            "evert" in (message if " " in landing.parents else title)
            or "ack out" in title
        )
        if (may_revert or trailers) and reverts.add(place, dict(trailers)):
            kinds.append((day, "revert"))
        else:
            kinds.append((day, "merge" if is_merge else "other"))
        if trailers:
            history.passed_over += _passed_over(landing, trailers)
            if "Forced-by" in dict(trailers):
                history.forced.append(_forced(landing, trailers))
                kinds += [(day, "forced")] * (kinds[-1][1] == "merge")
    history.days, history.reverts = (
        _days(report, Counter(kinds)),
        reverts.with_targets(),
    )
    reverted = {revert.reverted_commit for revert in history.reverts}
    for merge in history.forced:
        merge.was_reverted = merge.commit in reverted
    if adopted := _count_since_adoption(landings):
        history.bot = "trunkwright"
    watched = max(adopted, since_first_by_a_bot)
    for place, is_merge in by_hand:
        if (place < watched) if history.bot else not is_merge:
            entry = (landing := landings[place]).entry()
            number = split_number(entry[1])[1] if is_merge else None
            history.around_the_bot.append(Bypass(*entry, landing.author, number))
    return history


def retried_tests(history: History) -> list[FlakyTest]:
    """Return the tests that merges were retried for, with how many merges on each day."""
    merges = {
        (test, each.at, each.commit)
        for each in history.passed_over
        for test in each.tests
    }
    days: dict[str, Counter[str]] = defaultdict(Counter)
    for test, at, _ in sorted(merges):
        days[test][at.date().isoformat()] += 1
    tests = (FlakyTest(test, dict(counts)) for test, counts in days.items())
    return sorted(tests, key=lambda test: -test.count)
