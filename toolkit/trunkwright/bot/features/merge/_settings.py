"""The config key that only a landing reads."""

import yaml

from trunkwright.settings._config import Setting
from trunkwright.settings._document import Document


def _merge_method(document: Document, node: yaml.Node, key: str) -> str:
    method = str(node.value).lower()
    if method not in ("squash", "merge"):
        document.complain(
            node, f"`{key}` must be squash or merge: only these can carry trailers"
        )
    return method


MERGE_METHOD = Setting("merge_method", _merge_method, "squash")
