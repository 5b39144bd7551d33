"""`.github/release.yml`: the categories of GitHub's generated release notes."""

from collections.abc import Collection
from dataclasses import dataclass

import yaml

from trunkwright.settings._document import Document, Problem
from trunkwright.settings._yaml import is_null

# Where GitHub looks for the file.
PATHS = (".github/release.yml", ".github/release.yaml")
_MOST_CATEGORIES = 200


def _account(login: str) -> str:
    """Return a login as it is compared.

    The file calls an app `dependabot` as often as `dependabot[bot]`.
    """
    return login.lower().removeprefix("@").removeprefix("app/").removesuffix("[bot]")


@dataclass(frozen=True)
class Exclusion:
    labels: frozenset[str] = frozenset()
    authors: frozenset[str] = frozenset()

    def covers(self, labels: Collection[str], author: str) -> bool:
        return not self.labels.isdisjoint(labels) or _account(author) in self.authors


@dataclass(frozen=True)
class Category:
    title: str
    labels: frozenset[str]
    exclude: Exclusion


@dataclass(frozen=True)
class Categories:
    """The categories of release.yml.

    Labels are in lower case, here and as they are asked about.
    """

    exclude: Exclusion = Exclusion()
    categories: tuple[Category, ...] = ()

    def first_for(self, labels: Collection[str], author: str) -> Category | None:
        """Return the first category that takes a change.

        `*` takes what no earlier one took.
        """
        for category in self.categories:
            is_wanted = "*" in category.labels or not category.labels.isdisjoint(labels)
            if is_wanted and not category.exclude.covers(labels, author):
                return category
        return None


def _keys(document: Document, node: yaml.Node | None) -> dict[str, yaml.Node]:
    """Return a mapping's values by key.

    The file is GitHub's, so an unknown key is no fault.
    """
    if isinstance(node, yaml.MappingNode):
        return {str(key.value).lower(): value for key, value in node.value}
    if not is_null(node):
        document.complain(node, "expected `key: value` lines")
    return {}


def _texts(document: Document, keys: dict[str, yaml.Node], key: str) -> frozenset[str]:
    return frozenset(text.lower() for _, text in document.texts(keys.get(key), key))


def _exclusion(document: Document, node: yaml.Node | None) -> Exclusion:
    keys = _keys(document, node)
    authors = frozenset(map(_account, _texts(document, keys, "authors")))
    return Exclusion(_texts(document, keys, "labels"), authors)


def _category(document: Document, node: yaml.Node) -> Category:
    keys = _keys(document, node)
    if "title" not in keys:
        document.complain(node, "a category needs a `title`")
    return Category(
        document.text(keys["title"], "`title`") if "title" in keys else "",
        _texts(document, keys, "labels"),
        _exclusion(document, keys.get("exclude")),
    )


def read_categories(path: str, content: bytes) -> tuple[Categories, list[Problem]]:
    """Parse release.yml, and return its categories and its problems."""
    document = Document(path, content)
    keys = _keys(document, _keys(document, document.root).get("changelog"))
    listed, nodes = keys.get("categories"), []
    if isinstance(listed, yaml.SequenceNode) and len(listed.value) <= _MOST_CATEGORIES:
        nodes = listed.value
    elif not is_null(listed):
        document.complain(listed, f"`categories` must list up to {_MOST_CATEGORIES}")
    categories = tuple(_category(document, node) for node in nodes)
    exclude = _exclusion(document, keys.get("exclude"))
    return Categories(exclude, categories), document.problems
