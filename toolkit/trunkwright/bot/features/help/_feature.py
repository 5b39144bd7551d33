"""Lists the commands of every feature."""

from dataclasses import dataclass

from trunkwright.bot.commands import Command, ReceivedCommand, Syntax
from trunkwright.bot.context import Answer, CommandHandler, Feature, ThreadContext
from trunkwright.bot.text import bullets, code, paragraphs
from trunkwright.settings import Config


@dataclass(frozen=True)
class Help(Command):
    pass


def _entry(syntax: Syntax, config: Config) -> str:
    options = (
        f"\n  - {code(option.usage('/'.join(option.spellings)))}: {option.help}"
        for option in syntax.options
    )
    aliases = (f" {code(alias)} does the same." for alias in syntax.aliases)
    usage = code(f"{config.handle} {syntax.usage}")
    return f"{usage}: {syntax.help}{''.join((*aliases, *options))}"


def _handle(context: ThreadContext, received: ReceivedCommand, command: Help) -> None:
    syntaxes = context.repository.grammar.syntaxes.values()
    entries = bullets(_entry(syntax, context.config) for syntax in syntaxes)
    opening = "Start a line of a comment or a review with one of these:"
    context.perform(Answer(received, paragraphs(opening, entries)))


HELP = Feature(
    commands=(
        CommandHandler(
            Syntax("help", Help, "Show this help."),
            _handle,
            works_on_issues=True,
            works_with_faulty_settings=True,
            is_independent=True,
            needs_fresh_snapshot=False,
        ),
    )
)
