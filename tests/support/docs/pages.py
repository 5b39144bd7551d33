"""The manual's pages, and the fenced examples in them."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[3]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# It downloads a model, so `scripts/models guide` follows it.
LANGUAGE_MODELS = "docs/onnx/language-models.md"
TROUBLESHOOTING = "docs/troubleshooting.md"


class Example(NamedTuple):
    where: str
    language: str
    # What follows the language on the fence, which GitHub does not show.
    attributes: str
    text: str

    @property
    def path(self):
        """The file that it shows, named in `title="a.py"` or in a first line `# a.yml`."""
        title = re.search(r'title="(.+)"', self.attributes)
        match = title or re.match(r"# ([\w./-]+\.\w+)\n", self.text)
        return match and match[1]


def pages_in(folder):
    return [str(p.relative_to(ROOT)) for p in PAGES if p.parent == ROOT / folder]


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def inline(page, kind):
    """The page's pieces of `text`, or of `code_inline`."""
    children = (child for block in tokens(page) for child in block.children or ())
    return [child.content for child in children if child.type == kind]


def examples(page, section=None):
    """All of the page's, or those under one `##` heading."""
    found, heading, blocks = [], "", tokens(page)
    for index, block in enumerate(blocks):
        if block.type == "heading_open" and block.tag == "h2":
            heading = blocks[index + 1].content
        elif block.type == "fence" and section in (None, heading):
            language, _, attributes = block.info.partition(" ")
            where = f"{page}:{block.map[0] + 1}"
            found.append(Example(where, language, attributes, block.content))
    assert found or section is None, f"{page} has no example under {section!r}"
    return found
