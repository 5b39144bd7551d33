"""Every link in the manual, and every page that the product names, leads somewhere."""

import re
from collections import Counter
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.docs.pages import PAGES, ROOT, tokens

# The tests are left out: their made-up repositories have pages of their own.
SOURCES = ("toolkit", "symbolics", "scripts", ".github", ".ci")
PAGE_PATH = re.compile(r"(?<![\w/-])docs/[\w/-]+\.md(?:#[\w-]+)?")
HTML_TARGET = re.compile(r"""\b(?:href|src)=["']([^"']+)""")


def slugs(headings):
    """The anchors that GitHub gives these headings."""
    seen = Counter()
    for heading in headings:
        slug = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


@cache
def anchors(page):
    blocks = tokens(page)
    headings = (
        "".join(t.content for t in inline.children if t.type in ("text", "code_inline"))
        for opening, inline in zip(blocks, blocks[1:], strict=False)
        if opening.type == "heading_open"
    )
    return set(slugs(headings))


def targets(page):
    for block in tokens(page):
        for token in (block, *(block.children or ())):
            if token.type in ("html_block", "html_inline"):
                yield from HTML_TARGET.findall(token.content)
            elif token.type in ("link_open", "image"):
                yield token.attrs.get("href") or token.attrs.get("src") or "(empty)"


def is_broken(target, page):
    """Links to other sites are not followed."""
    url = urlsplit(target)
    if url.scheme or url.netloc:
        return False
    file = (page.parent / unquote(url.path)).resolve() if url.path else page
    if not (file.exists() and file.is_relative_to(ROOT.resolve())):
        return True
    has_anchor = url.fragment and file.suffix == ".md"
    return bool(has_anchor) and unquote(url.fragment) not in anchors(file)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_and_image_leads_to_a_file_and_a_heading(page):
    assert [target for target in targets(page) if is_broken(target, page)] == []


def test_each_page_that_the_source_names_exists():
    named = [
        (str(file.relative_to(ROOT)), path)
        for folder in SOURCES
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
        for path in PAGE_PATH.findall(file.read_text(errors="replace"))
    ]
    assert named
    assert [pair for pair in named if is_broken(pair[1], ROOT / "README.md")] == []


def test_anchors_follow_githubs_rules():
    headings = ["A graph's interface", "--since REF", "label, un_label", "Fix", "Fix"]
    expected = ["a-graphs-interface", "--since-ref", "label-un_label", "fix", "fix-1"]
    assert list(slugs(headings)) == expected


@pytest.mark.parametrize("target", ["gone.md", "#gone", "docs/cli.md#gone", "../"])
def test_a_missing_file_or_heading_is_noticed(target):
    assert is_broken(target, ROOT / "README.md")
