"""`trunkwright init`: writes the files that put the bot to work in a repository."""

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.adopt import _actions
from trunkwright.adopt._archive import archive, sha256
from trunkwright.adopt._generated import (
    BOT,
    HEALTH,
    LINT,
    LINTRUNNER,
    NOTES,
    RELAY,
    TEMPLATES,
    Project,
)
from trunkwright.adopt._git_settings import git_obstacles
from trunkwright.adopt._init_lint import record_baselines
from trunkwright.adopt._lint_tools import tools_of
from trunkwright.adopt._own_lintrunner import add_linter, is_generated, lint_workflows
from trunkwright.adopt._record import read_record, schema_file
from trunkwright.adopt._revisions import unrevised
from trunkwright.adopt._starter import left_out_of_trunk, starter_config, starter_rules
from trunkwright.adopt._templates import Values, fill, template
from trunkwright.adopt._triggers import needed_triggers
from trunkwright.adopt._wake_job import prepare_for_the_watch
from trunkwright.adopt._workflows import find_workflows
from trunkwright.bot.features import FEATURES
from trunkwright.settings import Workflow, sign_of_publishing


class NewFiles:
    """Writes the files that do not exist yet, and remembers their templates."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.record = read_record(project.root)

    def unrecorded(self) -> list[str]:
        """Return the generated files that exist, and that the record does not know."""
        paths = (p for p in TEMPLATES if p not in self.record and p != LINTRUNNER)
        return list(filter(self.project.has, paths))

    def require_record(self) -> None:
        """Refuse a set-up from before `init` kept a record, which cannot be upgraded."""
        if self.record or not (paths := self.unrecorded()):
            return
        paths = [
            _actions.LOCAL_FOLDER if p == _actions.LOCAL_FILE else p for p in paths
        ]
        if is_generated(unrevised(self.project, LINTRUNNER).before):
            paths.append(LINTRUNNER)
        raise TrunkwrightError(
            f"{_paths.SCHEMA} is missing, so your changes to the generated files cannot"
            " be told from ours. Restore it from git. If you never had it, delete these,"
            " run `trunkwright init`, and put back your changes. The config and the"
            " merge rules are kept." + "".join(f"\n  {path}" for path in paths)
        )

    def write(self, path: str, content: bytes) -> bool:
        file = self.project.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with file.open("xb") as stream:
                stream.write(content)
        except FileExistsError:
            print(f"kept   {path}: it already exists")
            return False
        print(f"wrote  {path}")
        return True

    def generate(self, path: str, values: Values) -> None:
        text = template(TEMPLATES[path])
        if self.write(path, fill(text, values).encode()):
            self.record[path] = text

    def _add_lint(self, action: str) -> None:
        project, tools = self.project, tools_of(self.project.root)
        uses = _actions.lint_action(action)
        values = project.values(uses, tools=tools)
        if had_config := project.has(LINTRUNNER):
            is_new = add_linter(project, tools, project.values(action)["action"] or "")
            has_workflow = bool(lint_workflows(project))
        else:
            is_new, has_workflow = True, False
            self.generate(LINTRUNNER, values)
        if not has_workflow:
            self.generate(LINT, values)
        if not had_config:
            print(
                f"note: the lint runs {', '.join(['the __all__ check', *tools.names])}."
            )
        if is_new:
            record_baselines(project)

    def add_options(self, action: str, lint: bool, notes: bool, health: bool) -> None:
        if lint:
            self._add_lint(action)
        if health:
            self.generate(HEALTH, self.project.values(action))
        if notes:
            config = FEATURES.read_config(
                _checkout.read(self.project.root, _paths.CONFIG)
            )[0]
            self.generate(
                NOTES, self.project.values(action, needed_triggers(config, ()))
            )


def print_git_obstacles(project: Project) -> None:
    for path, obstacle in git_obstacles(project.root):
        print(f"warning: {path}: {obstacle}")


def _not_started_on_trunk(workflow: Workflow, ci: list[Workflow], trunk: str) -> str:
    if sign := sign_of_publishing(workflow, ci, trunk):
        return left_out_of_trunk(workflow.file, sign)
    return (
        f"a merge by GITHUB_TOKEN will not start {workflow.file}. Give it a"
        " workflow_dispatch trigger and list it under trunk_workflows."
    )


def init(given_action: str | None, lint: bool, notes: bool, health: bool) -> int:
    """Run `trunkwright init`, and return its exit status."""
    _actions.require_published(given_action)
    project = Project.here()
    root, branch, files = project.root, project.branch, NewFiles(project)
    # What these options write would not suit an older action.
    if lint or notes or health:
        files.require_record()
    action = (
        given_action or _actions.action_in_use(root) or _actions.default_action(root)
    )
    # First, so that the lint workflow is found as CI like any other.
    files.add_options(action, lint, notes, health)
    workflows, problems = find_workflows(root)
    ci = [w for w in workflows if w.file not in _paths.OWN_WORKFLOWS]
    remarks = [f"passed over {problem}" for problem in problems]

    text, findings = starter_config(project, ci)
    if is_first := files.write(_paths.CONFIG, text.encode()):
        remarks += findings
    files.write(_paths.RULES, starter_rules(project, ci).encode())
    config = FEATURES.read_config(_checkout.read(root, _paths.CONFIG))[0]
    for path in (BOT, RELAY):
        files.generate(path, project.values(action, needed_triggers(config, ci)))
    # An existing action belongs with the archive beside it, which may be older.
    if action == _actions.LOCAL and not project.has(_actions.LOCAL_FILE):
        values = project.values(action, sha256=sha256(archive()))
        files.generate(_actions.LOCAL_FILE, values)
        (root / _actions.ARCHIVE).write_bytes(archive())
        print(f"wrote  {_actions.ARCHIVE}")
    if files.record != read_record(root) or not project.has(_paths.SCHEMA):
        (root / _paths.SCHEMA).write_bytes(schema_file(files.record).encode())
        print(f"wrote  {_paths.SCHEMA}")

    remarks += (
        _not_started_on_trunk(workflow, ci, branch)
        for workflow in ci
        if workflow.always_runs_on("push", branch) and not workflow.can_be_dispatched
    )
    for remark in remarks:
        print(f"note: {remark}")
    if is_first:
        prepare_for_the_watch(project)
    print_git_obstacles(project)
    if not _actions.is_local(action):
        print(f"The workflows use the action {action}.")
    if not project.has(LINTRUNNER):
        print(
            "For Python, `trunkwright init --lint` adds the __all__ check to your linters."
        )
    elif lint:
        print(
            "`trunkwright init --pre-commit` also runs the __all__ check before each commit."
        )
    print(f"Read {_paths.RULES}, then commit these files to {branch}.")
    print("With a GITHUB_TOKEN, `trunkwright labels sync` creates the config's labels.")
    print("Once they are pushed, `trunkwright doctor` tries the set-up on GitHub.")
    return 0
