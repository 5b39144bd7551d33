"""The config's `labels`, `labeler` and `restricted_labels`."""

import re
from dataclasses import dataclass

import yaml

from trunkwright.settings._config import Setting
from trunkwright.settings._document import Document
from trunkwright.settings._readers import (
    NULL,
    boolean,
    fields,
    fields_schema,
    keys_of,
    list_of,
    named,
    one,
    read_by,
    reads,
)
from trunkwright.settings._rules import LOGIN_OR_TEAM, read_patterns
from trunkwright.settings._yaml import is_null

_NAMES = list_of(f"@?(?:{LOGIN_OR_TEAM})", "a login or an org/team")
_HEX_COLOR = one("#?[0-9a-fA-F]{6}", "six hex digits")


@reads(list_of().schema)
def _title_tags(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    # YAML reads an unquoted [ONNX] as a list of one, so the brackets are put back.
    tags = list_of()(document, node, key)
    return tuple(tag if re.search(r"[\[(:]", tag) else f"[{tag}]" for tag in tags)


@reads(_NAMES.schema)
def _people(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    return tuple(name.removeprefix("@") for name in _NAMES(document, node, key))


@reads(_HEX_COLOR.schema)
def _color(document: Document, node: yaml.Node, key: str) -> str:
    color: str = _HEX_COLOR(document, node, key)
    return color.removeprefix("#")


@dataclass(frozen=True)
class LabelRule:
    """One entry of the config's `labels`: what adds the label, and whom it notifies."""

    name: str
    paths: tuple[str, ...] = read_by(read_patterns, ())
    title: tuple[str, ...] = read_by(_title_tags, ())
    cc: tuple[str, ...] = read_by(_people, ())
    color: str = read_by(_color, "ededed")
    description: str = read_by(one(".{1,100}", "one line of up to 100 characters"), "")


_LABEL_KEYS = keys_of(LabelRule)


@reads(fields_schema(_LABEL_KEYS), NULL)
def _read_label(document: Document, node: yaml.Node, name: str) -> LabelRule:
    if not re.fullmatch(".{0,50}", name):
        document.complain(node, "a label's name is one line of up to 50 characters")
    if is_null(node):
        return LabelRule(name)
    return LabelRule(name, **fields(document, node, _LABEL_KEYS))


_LABELER_PATH = one(
    r"(?:\./)?(?:(?!\.\.?/)[^/\\:]+/)*[^/\\:]+\.ya?ml",
    "true, false or a YAML file's path from the top of the repository",
)


@reads(boolean.schema, _LABELER_PATH.schema, NULL)
def _labeler(document: Document, node: yaml.Node, key: str) -> str | None:
    text = str(node.value).lower()
    if is_null(node) or text in ("false", "no", "off"):
        return None
    if text in ("true", "yes", "on"):
        return ".github/labeler.yml"
    path: str = _LABELER_PATH(document, node, key)
    return path.removeprefix("./")


LABELER: Setting[str | None] = Setting(
    "labeler",
    _labeler.described(
        "Also takes labels from .github/labeler.yml, or from such a file at this path."
    ),
    None,
)
LABEL_RULES: Setting[tuple[LabelRule, ...]] = Setting(
    "labels",
    named(_read_label).described("Labels, with what adds them and whom they notify."),
    (),
)
RESTRICTED_LABELS: Setting[tuple[str, ...]] = Setting(
    "restricted_labels",
    list_of().described("More labels that only writers may change through the bot."),
    (),
)
