"""The JSON Schema that `init` writes for editors."""

import json
import re

import pytest
import yaml
from jsonschema import Draft7Validator

from tests.promises import test_bot as stored
from tests.support.adopt.files import CI, CONFIG, RULES, SCHEMA
from tests.support.docs.pages import PAGES, ROOT, examples
from tests.support.programs import write
from trunkwright._cli import main
from trunkwright.adopt._schema import DEFINITIONS, schema
from trunkwright.bot.features import FEATURES
from trunkwright.settings import read_rules

READERS = {CONFIG: FEATURES.read_config, RULES: read_rules}
SHIPPED = json.loads(json.dumps(schema()))
RULE = "- name: A\n  patterns: [a]\n  approved_by: [a]\n"


def errors(path, text):
    validator = Draft7Validator(SHIPPED["definitions"][DEFINITIONS[path]])
    return [error.message for error in validator.iter_errors(yaml.safe_load(text))]


def test_each_settings_file_names_a_valid_schema_that_accepts_it(checkout):
    write(checkout, CI)
    main(["init"])
    whole = json.loads((checkout / SCHEMA).read_text())
    Draft7Validator.check_schema(whole)
    for file in (checkout / CONFIG, checkout / RULES):
        line = r"# yaml-language-server: \$schema=(\S+)#/definitions/(\w+)\n"
        name, part = re.match(line, file.read_text()).groups()
        named = json.loads((file.parent / name).read_text())["definitions"][part]
        for each in (named, whole):
            Draft7Validator(each).validate(yaml.safe_load(file.read_text()))


def test_the_schema_accepts_the_manuals_examples_and_what_users_stored():
    shown = (e for page in PAGES for e in examples(page.relative_to(ROOT)))
    files = [(e.path, e.text) for e in shown if e.path in READERS]
    assert len(files) > 5
    files += [
        (CONFIG, ""),
        (CONFIG, stored.CONFIG_FROM_INIT),
        (CONFIG, stored.CONFIG_WITH_EVERY_KEY),
        (RULES, stored.RULES_WITH_EVERY_KEY),
    ]
    assert [error for path, text in files for error in errors(path, text)] == []


@pytest.mark.parametrize(
    "path, text",
    [
        (CONFIG, "handle: [a]"),
        (CONFIG, "version: 2"),
        (CONFIG, "merge_method: rebase"),
        (CONFIG, "merge_timeout_minutes: 0"),
        (CONFIG, "code_owners: sometimes"),
        (CONFIG, "trunk_workflows: [CI]"),
        (CONFIG, "triage: {flakey: [a]}"),
        (CONFIG, "cla: true"),
        (CONFIG, RULE),
        (RULES, "[]"),
        (RULES, "name: A"),
        (RULES, RULE.replace("approved_by", "approvers")),
        (RULES, RULE.replace("approved_by: [a]", "approved_by: [a b]")),
        (RULES, RULE.replace("patterns: [a]", "patterns: ['*.{c,h}']")),
    ],
)
def test_the_schema_rejects_a_mistake_that_the_reader_rejects(path, text):
    assert READERS[path](text.encode())[1] and errors(path, text)


def test_this_repositorys_schema_is_current():
    checked_in = json.loads((ROOT / SCHEMA).read_text())["definitions"]
    assert checked_in == SHIPPED["definitions"], "run `trunkwright init --upgrade`"
