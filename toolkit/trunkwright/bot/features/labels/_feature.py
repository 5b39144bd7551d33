"""Reminds a pull request of the release labels that it lacks, and registers the feature."""

from collections.abc import Iterable, Iterator, Sequence

from trunkwright._release_labels import (
    BREAKING,
    NOT_USER_FACING,
    TOPIC,
    kind_and_value,
    place_of,
)
from trunkwright.bot.commands import LABEL_SYNTAX, UNLABEL_SYNTAX, Label, Unlabel
from trunkwright.bot.context import (
    CommandHandler,
    Feature,
    PostNotice,
    Stage,
    Step,
    SummaryContext,
    ThreadContext,
    WithdrawNotice,
)
from trunkwright.bot.features.labels._automatic import (
    add_automatic,
    mention_subscribers,
)
from trunkwright.bot.features.labels._commands import handle_labels
from trunkwright.bot.merging import label_kinds
from trunkwright.bot.state import Marker
from trunkwright.bot.text import bullets, code, mention, paragraphs, series
from trunkwright.forge import PullRequest
from trunkwright.settings import LABEL_RULES, LABELER, RESTRICTED_LABELS, Config

_MOST_LISTED = 200
_BEFORE = "labels"
_AFTER = "labels after merge"


def _is_reminder_out_of_date(context: SummaryContext) -> bool | None:
    """Return whether the reminder on a closed pull request may be out of step with its labels."""
    pull, conversation = context.pull, context.conversation
    if pull.is_open or not context.repository.config.require_release_labels:
        return None
    is_missing = bool(place_of(pull.labels).missing)
    is_reminded = bool(conversation.notice(_AFTER))
    is_off = bool(conversation.notice(_BEFORE)) or is_missing != is_reminded
    return is_off and context.is_worth_a_guess


def _remind_of_labels(context: ThreadContext) -> None:
    repository, pull = context.repository, context.pull
    if not repository.config.require_release_labels:
        return
    missing, landing = place_of(pull.labels).missing, pull.landing
    kind = _BEFORE if pull.is_open else _AFTER
    old, state = context.conversation.notice(kind), ", ".join(missing)
    # A new comment after the merge, since an edit would notify nobody.
    is_due = (
        pull.is_open
        or old
        or (
            landing
            and landing.at >= repository.oldest_command
            and repository.was_adopted(landing.at)
        )
    )
    if missing and is_due and (old is None or old.marker.state != state):
        text = _labels_needed(
            pull, missing, repository.issues.label_names().values(), repository.config
        )
        context.perform(PostNotice(text, Marker(notice=kind, state=state)))
    for other in (_BEFORE, _AFTER):
        if other != kind or not missing:
            context.perform(WithdrawNotice(other))


def _labels_needed(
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


def _known_labels(config: Config) -> Iterator[str]:
    if config.require_release_labels:
        yield f"{TOPIC}: {NOT_USER_FACING}"
    if config.require_breaking_label:
        yield BREAKING
    yield from (rule.name for rule in LABEL_RULES.of(config))
    yield from (package.label for package in config.packages if package.label)
    yield from config.hold_labels


def _may_freeze(command: Label | Unlabel, config: Config) -> bool:
    label, typed = config.freeze_label, " ".join(command.names)
    return bool(isinstance(command, Label) and label and label.lower() in typed.lower())


LABELS = Feature(
    commands=tuple(
        CommandHandler(
            syntax,
            handle_labels,
            works_on_issues=True,
            may_freeze=_may_freeze,
            needs_fresh_snapshot=False,
        )
        for syntax in (LABEL_SYNTAX, UNLABEL_SYNTAX)
    ),
    steps=(
        Step(Stage.GROUNDWORK, add_automatic),
        Step(Stage.COSMETIC, mention_subscribers),
        Step(Stage.COSMETIC, _remind_of_labels),
    ),
    settings=(LABEL_RULES, LABELER, RESTRICTED_LABELS),
    labels=_known_labels,
    informs=lambda config: bool(
        LABEL_RULES.of(config)
        or LABELER.of(config)
        or config.require_release_labels
        or config.require_breaking_label
        or any(package.label for package in config.packages)
    ),
    is_out_of_date=_is_reminder_out_of_date,
)
