"""The notes as Markdown and as JSON."""

from trunkwright.notes.output._json import as_json
from trunkwright.notes.output._markdown import cut_to, is_mentioned, markdown

__all__ = ["as_json", "cut_to", "is_mentioned", "markdown"]
