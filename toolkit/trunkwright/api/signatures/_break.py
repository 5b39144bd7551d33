"""One way in which code that used a name may now fail."""

from typing import NamedTuple

from trunkwright.api.signatures._names import Namespace


class Break(NamedTuple):
    rule: str
    # Dotted, below its module: `Client.send`.
    name: str
    # The rest of a sentence that starts with the name.
    what: str
    before: str
    after: str
    namespace: Namespace
    line: int
