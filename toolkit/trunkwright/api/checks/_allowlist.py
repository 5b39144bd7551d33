"""The names that `--runtime` lets pass."""

import json
from pathlib import Path

from trunkwright._errors import UsageError


class Allowlist:
    """PyTorch's `allowlist_for_publicAPI.json`."""

    def __init__(self, path: Path | None) -> None:
        try:
            data = json.loads(path.read_bytes()) if path else {}
            self.migrated: dict[str, str] = {**data.pop("being_migrated", {})}
            if not all(isinstance(names, list) for names in data.values()):
                raise TypeError("each module needs a list of names")
            self.names = {module: set(names) for module, names in data.items()}
            for old, new in self.migrated.items():
                if old in self.names:
                    self.names[new] = self.names[old]
        except (
            OSError,
            ValueError,
            TypeError,
            AttributeError,
            RecursionError,
        ) as error:
            raise UsageError(
                f"cannot read {path} as PyTorch's allowlist: {error}"
            ) from None
