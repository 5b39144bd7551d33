"""The templates of the files that `init` writes.

Repositories store these (see `_record.py`), so a `<<name>>` must keep its meaning.
"""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

FOLDER = Path(__file__).with_name("templates")
PLACEHOLDER = re.compile(r"<<(\w+)>>")
Values = Mapping[str, str | None]


def template(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def fill(text: str, values: Values) -> str:
    """Fill a template's placeholders. A line whose value is None is left out."""
    return "".join(
        PLACEHOLDER.sub(lambda match: values[match[1]] or "", line)
        for line in text.splitlines(keepends=True)
        if all(values[name] is not None for name in PLACEHOLDER.findall(line))
    )


def only_if(condition: object) -> str | None:
    """Return the value of an `<<if_…>>`, which keeps or drops its line."""
    return "" if condition else None


def quoted(text: str) -> str:
    """Quote text for YAML, which takes some characters only as escapes."""
    return "".join(
        character if character.isprintable() else f"\\U{ord(character):08x}"
        for character in json.dumps(text, ensure_ascii=False)
    )


def yaml_list(items: Iterable[str], indent: int) -> str:
    lines = (f"\n{' ' * indent}- {quoted(item)}" for item in dict.fromkeys(items))
    return "".join(lines) or " []"
