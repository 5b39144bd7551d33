"""What the bot says of labels."""

from collections.abc import Iterable, Mapping, Sequence

from trunkwright._release_labels import NOT_USER_FACING, TOPIC, kind_and_value
from trunkwright.bot.merging import label_kinds
from trunkwright.bot.text import bullets, code, mention, paragraphs, series
from trunkwright.forge import PullRequest
from trunkwright.settings import Config

_MOST_LISTED = 200
LABEL_STARTS_NO_CI = (
    "A label added by GITHUB_TOKEN starts no workflow. Add it by hand, or give the bot"
    " an App token or a PAT."
)
LABELS_HIDDEN = (
    "A tag or a link may hide a part of that command, so I changed no label. Write the"
    " names as plain text."
)


def labels_needed_by_merge(names: Sequence[str]) -> str:
    return (
        f"The waiting merge needs {series(names)}, so only somebody who may cancel it can"
        " take that off."
    )


def too_many_labels(most: int) -> str:
    return (
        f"Without write access, a command takes off {most} labels at most. Split it up."
    )


def labels_changed(names: Sequence[str], added: bool) -> str:
    return f"{'Added' if added else 'Removed'} {series(names, most=100)}."


def labels_restricted(names: Sequence[str]) -> str:
    return (
        f"Only somebody with write access can add or remove {series(names)}. Ask one."
    )


def label_reserved(name: str) -> str:
    return (
        f"{code(name)} is the bot's own label, so I did not change it. It follows"
        " `merge`, `cancel` and `cherry-pick`."
    )


def labels_unknown(nearest: Mapping[str, Sequence[str]]) -> str:
    return "\n".join(
        f"There is no label {code(name)}."
        + (f" Did you mean {series(near, 'or')}?" if near else "")
        for name, near in nearest.items()
    )


def cc(names: Iterable[str], labels: Sequence[str]) -> str:
    return f"cc {' '.join(f'@{name}' for name in names)}, for {series(labels)}."


def labels_needed(
    pull: PullRequest, missing: Sequence[str], labels: Iterable[str], config: Config
) -> str:
    kinds = {name: pair[0] for name in sorted(labels) if (pair := kind_and_value(name))}
    choices = (
        series([name for name in kinds if kinds[name] == kind], "or", _MOST_LISTED)
        or f"A maintainer must create a {code(f'{kind}: …')} label."
        for kind in missing
    )
    opening = f"Before it can be merged, this needs {label_kinds(missing)}:"
    if pull.landing:
        who = mention(pull.author)
        opening = (
            f"{who}This was merged without {label_kinds(missing)}. The release"
            " notes can still place it if it gets one of each:"
        )
    typed = code(f'{config.handle} label "{TOPIC}: {NOT_USER_FACING}"')
    closing = f"If users will not notice the change, {typed} alone is enough."
    return paragraphs(opening, bullets(choices), closing)
