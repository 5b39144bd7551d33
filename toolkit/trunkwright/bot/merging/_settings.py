"""The config key that only a landing reads."""

import yaml

from trunkwright.settings._config import Setting
from trunkwright.settings._document import Document
from trunkwright.settings._readers import reads

_METHODS = ("squash", "merge")


@reads({"enum": _METHODS})
def _merge_method(document: Document, node: yaml.Node, key: str) -> str:
    method = str(node.value).lower()
    if method not in _METHODS:
        document.complain(
            node, f"`{key}` must be squash or merge: only these can carry trailers"
        )
    return method


MERGE_METHOD = Setting(
    "merge_method", _merge_method.described("How a pull request is merged."), "squash"
)
