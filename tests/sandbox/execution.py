"""Answers a valid GraphQL query several times faster than graphql-core does.

The fields, arguments and types of a query are worked out once, and serve each time
that it comes. Errors are left to graphql-core, so that they keep their paths and words.
"""

import functools

import graphql


class Plan:
    def __init__(self, schema, document, variables):
        self._schema, self._document, self._given = schema, document, variables
        self._fragments = {
            part.name.value: part
            for part in document.definitions
            if part.kind == "fragment_definition"
        }

    def execute(self, root):
        """(data, errors). Resolvers only read, so they can be asked a second time."""
        try:
            return self._answer(root), None
        except Exception:
            result = graphql.execute_sync(
                self._schema, self._document, root, variable_values=self._given
            )
            return result.data, result.errors

    @functools.cached_property
    def _answer(self):
        operation = graphql.get_operation_ast(self._document)
        self._variables = graphql.get_variable_values(
            self._schema, operation.variable_definitions or (), self._given or {}
        )
        if isinstance(self._variables, list):
            raise self._variables[0]
        return self._object(
            self._schema.get_root_type(operation.operation), [operation]
        )

    def _value(self, type, nodes):
        """A function from what a resolver gave to what the answer holds."""
        is_required = graphql.is_non_null_type(type)
        present = self._present(graphql.get_nullable_type(type), nodes)

        def complete(value):
            if value is None and is_required:
                raise TypeError(f"{type} cannot be null")
            return None if value is None else present(value)

        return complete

    def _present(self, type, nodes):
        if graphql.is_leaf_type(type):
            return type.serialize
        if graphql.is_list_type(type):
            item = self._value(type.of_type, nodes)
            return lambda values: [item(value) for value in values]
        if graphql.is_object_type(type):
            return self._object(type, nodes)
        kinds = self._schema.get_possible_types(type)
        by_name = {kind.name: self._object(kind, nodes) for kind in kinds}
        return lambda source: by_name[source["__typename"]](source)

    def _object(self, type, nodes):
        # Many lists stay empty, so an object's fields wait until one is met.
        @functools.cache
        def fields():
            by_key = {}
            for node in nodes:
                for field in self._selected(type, node):
                    by_key.setdefault((field.alias or field.name).value, []).append(
                        field
                    )
            return [(key, self._field(type, same)) for key, same in by_key.items()]

        return lambda source: {key: read(source) for key, read in fields()}

    def _field(self, type, nodes):
        name = nodes[0].name.value
        if name == "__typename":
            return lambda source: type.name
        field = type.fields[name]
        arguments = graphql.get_argument_values(field, nodes[0], self._variables)
        complete = self._value(field.type, nodes)

        def read(source):
            value = source.get(name)
            return complete(value(None, **arguments) if callable(value) else value)

        return read

    def _selected(self, type, owner):
        for node in filter(self._is_included, owner.selection_set.selections):
            if node.kind == "field":
                yield node
                continue
            if node.kind == "fragment_spread":
                node = self._fragments[node.name.value]
            on = node.type_condition
            wanted = graphql.type_from_ast(self._schema, on) if on else type
            if graphql.is_type_sub_type_of(self._schema, type, wanted):
                yield from self._selected(type, node)

    def _is_included(self, node):
        skip, include = (
            graphql.get_directive_values(directive, node, self._variables)
            for directive in (
                graphql.GraphQLSkipDirective,
                graphql.GraphQLIncludeDirective,
            )
        )
        return skip != {"if": True} and include != {"if": False}
