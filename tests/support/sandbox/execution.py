"""Answers a valid GraphQL query several times faster than graphql-core does.

The fields, arguments and types of a query are worked out once, and serve each time
that it comes. Errors are left to graphql-core, so that they keep their paths and words.
"""

import graphql

_LEFT_OUT_IF = [
    (graphql.GraphQLSkipDirective, True),
    (graphql.GraphQLIncludeDirective, False),
]


class Query:
    def __init__(self, schema, document):
        self._schema, self._document, self._plans = schema, document, {}

    def execute(self, root, given):
        """(data, errors). A resolver that fails has changed nothing, so it can be asked again."""
        try:
            return self._answer(root, given or {}), None
        except Exception:
            result = graphql.execute_sync(
                self._schema, self._document, root, variable_values=given
            )
            return result.data, result.errors

    def _answer(self, root, given):
        operation = graphql.get_operation_ast(self._document)
        definitions = operation.variable_definitions or ()
        variables = graphql.get_variable_values(self._schema, definitions, given)
        if isinstance(variables, list):
            raise variables[0]
        # Only a boolean can change which fields are selected.
        switches = tuple(item for item in given.items() if isinstance(item[1], bool))
        if switches not in self._plans:
            planner = _Planner(self._schema, self._document, variables)
            root_type = self._schema.get_root_type(operation.operation)
            self._plans[switches] = planner.object(root_type, [operation])
        return self._plans[switches](root, variables)


class _Planner:
    """Makes functions from a resolver's value and the variables to a part of the answer."""

    def __init__(self, schema, document, variables):
        self._schema, self._variables, self._objects = schema, variables, {}
        self._fragments = {
            part.name.value: part
            for part in document.definitions
            if part.kind == "fragment_definition"
        }

    def object(self, type, nodes):
        key = (type.name, *map(id, nodes))
        if key not in self._objects:
            by_name = {}
            for field in (f for node in nodes for f in self._selected(type, node)):
                by_name.setdefault((field.alias or field.name).value, []).append(field)
            fields = [(name, self._field(type, same)) for name, same in by_name.items()]
            self._objects[key] = lambda source, variables: {
                name: read(source, variables) for name, read in fields
            }
        return self._objects[key]

    def _field(self, type, nodes):
        node, name = nodes[0], nodes[0].name.value
        if name == "__typename":
            return lambda source, variables: type.name
        field = type.fields[name]
        complete = self._value(field.type, nodes)
        varies = any(_has_variable(argument.value) for argument in node.arguments or ())
        fixed = None if varies else graphql.get_argument_values(field, node)

        def read(source, variables):
            value = source.get(name)
            if varies:
                arguments = graphql.get_argument_values(field, node, variables)
            if callable(value):
                value = value(None, **(arguments if varies else fixed))
            return complete(value, variables)

        return read

    def _value(self, type, nodes):
        is_required = graphql.is_non_null_type(type)
        inner = type.of_type if is_required else type
        is_leaf = graphql.is_leaf_type(inner)
        present = inner.serialize if is_leaf else self._composite(inner, nodes)

        def complete(value, variables):
            if value is not None:
                return present(value) if is_leaf else present(value, variables)
            if is_required:
                raise TypeError(f"{type} cannot be null")

        return complete

    def _composite(self, type, nodes):
        if graphql.is_list_type(type):
            item = self._value(type.of_type, nodes)
            return lambda values, variables: [item(v, variables) for v in values]
        if graphql.is_object_type(type):
            return self.object(type, nodes)
        kinds = self._schema.get_possible_types(type)
        by_name = {kind.name: self.object(kind, nodes) for kind in kinds}
        return lambda value, variables: by_name[value["__typename"]](value, variables)

    def _selected(self, type, owner):
        for node in owner.selection_set.selections:
            if node.directives and self._is_left_out(node):
                continue
            if node.kind == "field":
                yield node
                continue
            if node.kind == "fragment_spread":
                node = self._fragments[node.name.value]
            on = node.type_condition
            wanted = self._schema.get_type(on.name.value) if on else type
            if graphql.is_type_sub_type_of(self._schema, type, wanted):
                yield from self._selected(type, node)

    def _is_left_out(self, node):
        return any(
            graphql.get_directive_values(directive, node, self._variables)
            == {"if": when}
            for directive, when in _LEFT_OUT_IF
        )


def _has_variable(value):
    if value.kind == "object_value":
        return any(_has_variable(field.value) for field in value.fields)
    if value.kind == "list_value":
        return any(map(_has_variable, value.values))
    return value.kind == "variable"
