"""`trunkwright init`: writes the files that put the bot to work in a repository."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright._errors import UsageError
from trunkwright.adopt._workflows import Workflow, find_workflows, name_pattern
from trunkwright.settings._config import read_config
from trunkwright.settings._rules import read_rules

_PACKAGE = Path(__file__).parents[1]
_TEMPLATES = Path(__file__).with_name("templates")
_RELAY_NAME = "trunkwright relay"
# Where the action is in Trunkwright's own repository, and where others get a copy.
_OWN_ACTION = ".github/actions/bot"
_COPIED_ACTION = ".github/actions/trunkwright"
_LOCAL_REMARK = " # zizmor: ignore[self-repository] act and actionlint do not know $/"
_ACTION_FORM = r"\w[\w.-]*/[\w.-]+(/[\w.-]+)*@\w[\w./-]*"


def render(template: str, **values: str) -> str:
    text = (_TEMPLATES / template).read_text(encoding="utf-8")
    return re.sub(r"<<(\w+)>>", lambda match: values[match[1]], text)


def _yaml_list(items: Iterable[str], indent: int) -> str:
    lines = (
        f"\n{' ' * indent}- {json.dumps(item, ensure_ascii=False)}" for item in items
    )
    return "".join(lines) or " []"


def _mentions(body: str, handles: Iterable[str]) -> str:
    return " || ".join(f"contains({body}, '{handle}')" for handle in handles)


def _action_copy() -> dict[str, str]:
    """The bot itself, so that no published copy has to be trusted or even exist."""
    files = {f"{_COPIED_ACTION}/action.yml": render("action.yml", source=".")}
    for file in sorted([*_PACKAGE.rglob("*.py"), _PACKAGE / "requirements.txt"]):
        relative = file.relative_to(_PACKAGE)
        if relative.parts[0] != "adopt":
            path = f"{_COPIED_ACTION}/trunkwright/{relative.as_posix()}"
            files[path] = file.read_text(encoding="utf-8")
    return files


def _workflow_files(
    root: Path, action: str | None, ci: list[Workflow]
) -> dict[str, str]:
    bot, relay = (
        f"{_paths.WORKFLOWS}/{name}"
        for name in (_paths.BOT_WORKFLOW, _paths.RELAY_WORKFLOW)
    )
    files, checkout = {}, ""
    if action is None:
        is_own = all((root / p).is_dir() for p in (_OWN_ACTION, "toolkit/trunkwright"))
        action = f"./{_OWN_ACTION if is_own else _COPIED_ACTION}"
        folders = f"{_OWN_ACTION}\n{' ' * 12}toolkit" if is_own else _COPIED_ACTION
        checkout = render("checkout-step.yml", folders=folders)
        existing = _checkout.read(root, bot)
        is_used = existing is None or action.encode() in existing
        # Filling the gaps in an older copy would mix two releases.
        if is_used and not is_own and not (root / _COPIED_ACTION).exists():
            files = _action_copy()
    handles = read_config(_checkout.read(root, _paths.CONFIG))[0].handles
    names = [_RELAY_NAME, *(w.name for w in ci if w.can_check_pull_requests)]
    return files | {
        bot: render(
            "bot.yml",
            workflows=_yaml_list(dict.fromkeys(map(name_pattern, names)), 6),
            mentions=_mentions("github.event.comment.body", handles),
            relay=_RELAY_NAME,
            checkout=checkout,
            action=action,
            remark=_LOCAL_REMARK if checkout else "",
        ),
        relay: render(
            "relay.yml",
            relay=_RELAY_NAME,
            mentions=_mentions("github.event.review.body", handles),
        ),
    }


def _settings_files(root: Path, ci: list[Workflow], branch: str) -> dict[str, str]:
    on_trunk = [w for w in ci if w.always_runs_on("push", branch)]
    mandatory = [w.name for w in ci if w.always_runs_on("pull_request", branch)]
    checks = f"mandatory_checks_name:{_yaml_list(dict.fromkeys(mandatory), 4)}"
    # pytorchbot never let -f skip this check, and a repository moving over expects that.
    rules = read_rules(_checkout.read(root, _paths.RULES))[0]
    cla = ["EasyCLA"] if any("EasyCLA" in (r.checks or ()) for r in rules) else []
    return {
        _paths.CONFIG: render(
            "config.yml",
            unforceable=_yaml_list(cla, 2),
            trunk=_yaml_list((w.file for w in on_trunk if w.can_be_dispatched), 2),
        ),
        _paths.RULES: render(
            "rules.yaml",
            checks=checks if mandatory else "# mandatory_checks_name: [lint, test]",
        ),
    }


def _write_new(root: Path, files: dict[str, str]) -> None:
    copied = 0
    for path, text in files.items():
        file = root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with file.open("x", encoding="utf-8", newline="\n") as stream:
                stream.write(text)
        except FileExistsError:
            print(f"kept   {path}: it already exists")
        else:
            if path.startswith(_COPIED_ACTION):
                copied += 1
            else:
                print(f"wrote  {path}")
    if copied:
        print(f"wrote  {_COPIED_ACTION}/ ({copied} files: the bot itself)")


def init(action: str | None) -> int:
    if action is not None and not re.fullmatch(_ACTION_FORM, action, re.ASCII):
        raise UsageError(f"--action must be OWNER/REPO/PATH@REF, not {action!r}")
    root, branch = _checkout.find_root(), _checkout.default_branch()
    workflows, problems = find_workflows(root)
    ci = [w for w in workflows if w.file not in _paths.OWN_WORKFLOWS]
    _write_new(
        root, _settings_files(root, ci, branch) | _workflow_files(root, action, ci)
    )
    for problem in problems:
        print(f"note: passed over {problem}")
    for workflow in ci:
        if workflow.always_runs_on("push", branch) and not workflow.can_be_dispatched:
            print(
                f"note: a merge by GITHUB_TOKEN will not start {workflow.file}. Give it a"
                " workflow_dispatch trigger and list it under trunk_workflows."
            )
    print(f"Read {_paths.RULES}, then commit these files to {branch}.")
    return 0
