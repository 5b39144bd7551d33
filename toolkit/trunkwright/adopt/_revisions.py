"""Works out what `init --upgrade` would make of each file."""

import difflib
import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from trunkwright import _checkout, _paths
from trunkwright.adopt import _actions
from trunkwright.adopt._archive import archive, sha256
from trunkwright.adopt._generated import BOT, TEMPLATES, Project
from trunkwright.adopt._lint_tools import tools_in
from trunkwright.adopt._schema import schema_line
from trunkwright.adopt._templates import (
    PLACEHOLDER,
    Values,
    fill,
    template,
)
from trunkwright.adopt._three_way import Conflict, merge, split_lines
from trunkwright.adopt._triggers import Triggers, follow, triggers_in
from trunkwright.settings import compose

_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Revision:
    path: str
    # Both texts have LF and no BOM, however the file is saved.
    before: str
    after: str
    newline: str = "\n"
    bom: str = ""
    # Why the file has to be left alone.
    conflicts: tuple[str, ...] = ()

    @property
    def content(self) -> bytes:
        return (self.bom + self.after.replace("\n", self.newline)).encode()


def unrevised(project: Project, path: str) -> Revision:
    try:
        saved = (_checkout.read(project.root, path) or b"").decode()
    except UnicodeDecodeError:
        return Revision(path, "", "", conflicts=("it is not UTF-8 text",))
    bom = "\ufeff" if saved.startswith("\ufeff") else ""
    text = _LINE_END.sub("\n", saved.removeprefix(bom))
    first_end = _LINE_END.search(saved)
    return Revision(path, text, text, first_end[0] if first_end else "\n", bom)


def write_revision(project: Project, file: Revision) -> None:
    """Write the file, and print how it changes."""
    texts = (split_lines(file.before), split_lines(file.after))
    names = (f"a/{file.path}", f"b/{file.path}")
    print(*difflib.unified_diff(*texts, *names, lineterm=""), sep="\n")
    (project.root / file.path).write_bytes(file.content)


def with_schema_line(project: Project, path: str) -> Revision:
    file = unrevised(project, path)
    if file.conflicts or re.search(r"^#.*\$schema[=:]", file.before, re.MULTILINE):
        return file
    return replace(file, after=f"{schema_line(path)}\n{file.before}")


def _repinned(text: str, old: str, new: str) -> str:
    """Replace the action's pin, and drop a remark such as `# v1.2` that names the old one."""
    form = rf"""{re.escape(old)}(?![\w./-])(["']?)(?: +# *v?\d[\w.-]*$)?"""
    return re.sub(form, lambda match: new + match[1], text, flags=re.MULTILINE)


def _triggers_after(found: Triggers, needed: Triggers) -> Triggers:
    """Return the triggers after an upgrade, which only ever adds handles.

    An `if` that names none lets every comment through.
    """
    known = {handle.lower() for handle in found.handles}
    added = (h for h in needed.handles if known and h.lower() not in known)
    return replace(needed, workflows=found.workflows, handles=(*found.handles, *added))


def _base(recorded: str | None, values: Values) -> str:
    """Return what `init` wrote, before the user changed it."""
    if recorded is None:
        raise Conflict(
            f"{_paths.SCHEMA} has no record of it. Delete it, and run `trunkwright init`"
            " with the options that wrote it"
        )
    if not values.keys() >= set(PLACEHOLDER.findall(recorded)):
        raise Conflict(f"by {_paths.SCHEMA}, a later Trunkwright wrote it")
    return fill(recorded, values)


def _upgraded(
    project: Project,
    file: Revision,
    recorded: str | None,
    action: str,
    needed: Triggers,
) -> str:
    path, text = file.path, file.before.removesuffix("\n") + "\n"
    is_yaml = path.endswith(".yml")
    if is_yaml and compose(text) is None:
        raise Conflict("it is empty, or not valid YAML")
    old_action = _actions.action_in(PurePosixPath(path).name, text) or action
    if old_action != action and not any(map(_actions.is_local, (old_action, action))):
        text, old_action = _repinned(text, old_action, action), action
    if path == BOT:
        text = follow(text, needed.workflows)
    # The base gets the file's own values, so that those are no change of the user's.
    found, old_hash = triggers_in(text), re.search(r'SHA256: "(\w*)"', text)
    tools = tools_in(text)
    old_values = project.values(
        old_action, found, old_hash[1] if old_hash else "", tools
    )
    new_hash = sha256(archive()) if path == _actions.LOCAL_FILE else ""
    values = project.values(action, _triggers_after(found, needed), new_hash, tools)
    base = _base(recorded, old_values)
    merged = merge(base, text, fill(template(TEMPLATES[path]), values), is_yaml)
    return file.before if merged == f"{file.before}\n" else merged


def revised(
    project: Project, path: str, recorded: str | None, action: str, needed: Triggers
) -> Revision:
    file = unrevised(project, path)
    if file.conflicts:
        return file
    try:
        return replace(file, after=_upgraded(project, file, recorded, action, needed))
    except Conflict as conflict:
        return replace(file, conflicts=conflict.args)
