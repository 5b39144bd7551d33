"""What a title says of its change: a Conventional Commit, a gitmoji or a tag."""

import enum
import functools
import re
from typing import NamedTuple


class Kind(enum.Enum):
    """The kinds of change, in the order of the notes.

    Each value is the topic that it is listed under.
    """

    DEPRECATION = "deprecations"
    FEATURE = "features"
    FIX = "bug fixes"
    SECURITY = "security"
    PERFORMANCE = "performance"
    REVERT = "reverts"
    DOCUMENTATION = "documentation"
    TRANSLATION = "translations"
    DEPENDENCY = "dependencies"
    INTERNAL = "not user facing"
    BREAKING = "breaking"
    RELEASE = "release"


_WORDS = {
    Kind.DEPRECATION: "deprecate deprecation deprecated",
    Kind.FEATURE: "feat feature features enh enhancement",
    Kind.FIX: "fix fixes bug bugfix hotfix",
    Kind.SECURITY: "security",
    Kind.PERFORMANCE: "perf performance",
    Kind.REVERT: "revert",
    Kind.DOCUMENTATION: "docs doc documentation",
    Kind.DEPENDENCY: "deps",
    Kind.INTERNAL: "build chore ci refactor style test tests internal maint mnt tst bld sty",
    Kind.BREAKING: "breaking bc-breaking breaking-change",
}
_GITMOJI = {
    Kind.DEPRECATION: "🗑",
    Kind.FEATURE: "✨",
    Kind.FIX: "🐛🚑🩹",
    Kind.SECURITY: "🔒",
    Kind.PERFORMANCE: "⚡",
    Kind.DOCUMENTATION: "📝✏💡",
    Kind.TRANSLATION: "🌐",
    Kind.DEPENDENCY: "⬆⬇📌➕➖",
    Kind.INTERNAL: "♻🎨✅👷💚🔧🔨🚨👥🙈",
    Kind.BREAKING: "💥",
    Kind.RELEASE: "🔖",
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()} | {
    sign: kind for kind, signs in _GITMOJI.items() for sign in signs
}
_PREFIX = re.compile(
    r"\[([^\[\]]{1,40})\](?!\():? *"
    r"|([A-Za-z-]{2,16}) ?(?:\(([^()]{0,80})\))?(!)? ?: *"
    rf"|([{''.join(_GITMOJI.values())}])\ufe0f? *"
)
# A ticket, a step in a series, a branch, or a word to reviewers or to CI.
_NO_AREA = re.compile(
    r"[\W\d]*|.*#\d+|[a-z]+[-_]\d+|\d+ ?/ ?\w+|.*\bci\b.*|releases?\b.*|v?\d+\.[\dx].*"
    r"|wip|draft|rfc|be|ez|easy|nit|minor|trivial|nfc|re-?land|back-?port.*|cherry.?pick.*"
    r"|main|master|trunk",
    re.IGNORECASE,
)
_VERSION = r"v?[0-9]+\.[0-9][\w.+-]*"
_RELEASE = re.compile(
    r"(?:(?:chore|build|ci|rel)(?:\([^)]*\))?: *)?(?:"
    r"(?:(?:prepare|prep)(?: for)?(?: the)? )?(?:release|publish|version)(?:\([^)]*\))?:? "
    rf"(?:version )?(?:[\w@/.+-]+[ @-])?{_VERSION}"
    rf"|(?:bump|prepare|update)(?: the)?(?: version)?(?: to| for)? {_VERSION}(?: release)?"
    rf"|{_VERSION}|release (?:main|master))(?: \[[\w ]+\])?",
    re.IGNORECASE,
)
_BUMP = re.compile(
    r"(?:(?:bump|update|upgrade) (?:(?:dependency|module|(?:rust )?crate|pre-commit hook) )?"
    r"`?(?P<name>[\w@/.\[\]:-]+)`? (?:(?:action|digest|docker tag|monorepo|requirement) )*"
    r"(?:from \S+ )?to `?(?P<version>[v^~<>=]{0,2}[0-9][^\s`]*|[0-9a-f]{7,})`?"
    r"(?: in .+| \[security\])?"
    r"|bump the \S+ group\b.*|lock file maintenance|pre-commit autoupdate"
    r"|(?:bump|update|upgrade) (?:all )?(?:[\w-]+ )?(?:dependencies|deps|pre-commit hooks))",
    re.IGNORECASE,
)
_UPDATERS = re.compile(
    r"(dependabot|renovate|pre-commit-ci|pyup|depfu)\b", re.IGNORECASE
)
_MOST_PREFIXES = 6


class Title(NamedTuple):
    # Without the prefixes that were understood.
    text: str
    kind: Kind | None = None
    scope: str = ""
    is_breaking: bool = False


_is_no_area = functools.cache(_NO_AREA.fullmatch)
_is_updater = functools.cache(_UPDATERS.match)


@functools.cache
def _kind_for(prefix: str) -> Kind | None:
    return _KINDS.get(prefix.strip().lower().replace(" ", "-"))


def read_title(title: str) -> Title:
    if ("." in title or title[-1:] in "nr]") and _RELEASE.fullmatch(title):
        return Title(title, Kind.RELEASE)
    kind, scope, is_breaking, kept, at = None, "", False, "", 0
    for _ in range(_MOST_PREFIXES):
        if not (prefix := _PREFIX.match(title, at)) or prefix.end() == len(title):
            break
        tag, word, in_brackets, bang, sign = prefix.groups()
        said = _kind_for(tag or word or sign)
        if word and not (said or bang):
            break
        if said is Kind.BREAKING or bang:
            is_breaking = True
        if said or word:
            kind = kind or (None if said is Kind.BREAKING else said)
            scope = scope or (in_brackets or "").strip()
        elif scope or _is_no_area(tag):
            kept += prefix[0]
        else:
            scope = tag.strip()
        at = prefix.end()
    return Title(kept + title[at:], kind, scope, is_breaking)


def is_dependency_update(title: Title, author: str) -> bool:
    return bool(
        title.kind is Kind.DEPENDENCY
        or _is_updater(author)
        or (title.kind is Kind.INTERNAL and title.scope.lower() in ("deps", "deps-dev"))
        or _BUMP.fullmatch(title.text)
    )


def updated_dependency(text: str) -> tuple[str, str] | None:
    """Return the name and the new version of the dependency that a title updates."""
    match = _BUMP.fullmatch(text)
    return (match["name"], match["version"]) if match and match["name"] else None
