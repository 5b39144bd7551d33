"""The manual's pages, and the fenced examples in them."""

from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


class Example(NamedTuple):
    line: int
    language: str
    # What follows the language on the fence, which GitHub does not show.
    attributes: str
    text: str


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def examples(page):
    fences = [token for token in tokens(page) if token.type == "fence"]
    return [
        Example(fence.map[0] + 1, *fence.info.partition(" ")[::2], fence.content)
        for fence in fences
    ]
