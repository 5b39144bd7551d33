import functools
import json

import graphql
import pytest

from tests.contract.conftest import published
from tests.support.sandbox.graph import SCHEMA
from trunkwright.forge import ListSizes, Scope, _queries


def schema(version):
    sdl = published(f"graphql-schema-{version}", "schema.graphql")
    return graphql.build_schema(sdl, assume_valid=True, no_location=True)


@pytest.fixture(scope="module")
def github():
    return schema("16.0.0")


@pytest.fixture(scope="module")
def old_github():
    """July 2024's, which is older than every Enterprise Server that GitHub supports."""
    return schema("15.25.0")


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("which", ["github", "old_github"])
def test_the_sandboxs_schema_is_a_part_of_githubs(request, which):
    github = request.getfixturevalue(which)
    for name, ours in SCHEMA.type_map.items():
        theirs = github.type_map[name]
        assert type(ours) is type(theirs), name
        assert set(getattr(ours, "values", ())) <= set(
            getattr(theirs, "values", ())
        ), name
        if graphql.is_abstract_type(ours):
            members = {t.name for t in github.get_possible_types(theirs)}
            assert {t.name for t in SCHEMA.get_possible_types(ours)} <= members, name
        for key, field in getattr(ours, "fields", {}).items():
            original = theirs.fields[key]
            assert str(field.type) == str(original.type), (name, key)
            assert not original.deprecation_reason, (name, key)
            for argument, value in getattr(field, "args", {}).items():
                assert str(value.type) == str(original.args[argument].type), (
                    key,
                    argument,
                )


def replay(source, info, **arguments):
    return source[info.path.key]


def concrete_type(value, info, abstract):
    """The named type or, where the query did not ask, one that has these fields."""
    fitting = (
        candidate.name
        for candidate in info.schema.get_possible_types(abstract)
        if any(key in candidate.fields for key in value)
        and set(value) <= set(candidate.fields)
    )
    spread = (
        selection.type_condition.name.value
        for selection in info.field_nodes[0].selection_set.selections
        if isinstance(selection, graphql.InlineFragmentNode)
    )
    return value.get("__typename") or next(spread, None) or next(fitting)


def test_githubs_schema_accepts_each_query_and_each_answer(
    github, old_github, bot_traffic
):
    sent, parse = set(), functools.cache(graphql.parse)
    for request in (r for r in bot_traffic if r.route == "/graphql"):
        body = json.loads(request.body)
        document = parse(body["query"])
        if body["query"] not in sent:
            assert graphql.validate(github, document) == []
            assert graphql.validate(old_github, document) == []
        sent.add(body["query"])
        # Executing over the answer checks its types, nulls and enum values.
        result = graphql.execute_sync(
            *(github, document, request.answer["data"]),
            variable_values=body["variables"],
            field_resolver=replay,
            type_resolver=concrete_type,
        )
        assert (result.errors, result.data) == (None, request.answer["data"])
    fixed = {v for v in vars(_queries).values() if str(v).startswith("query(")}
    # The doctor tries each of them.
    assert fixed and all({query, _queries.with_cost(query)} & sent for query in fixed)


def test_githubs_schema_accepts_every_request_for_more_pages(github):
    wanted = [(kind, c) for kind, lists in _queries.CONNECTIONS.items() for c in lists]
    everything = Scope("freeze", ("flaky",), "cla:signatures")
    for query in (
        _queries.next_pages(wanted),
        _queries.threads(10, everything, ListSizes()),
    ):
        assert graphql.validate(github, graphql.parse(query)) == []
