"""The imports that a package leaves to `lazy_loader`, which makes them on demand."""

import ast
from collections.abc import Callable

from trunkwright.api.analysis._expressions import last_name

_PARAMETERS = ("package_name", "submodules", "submod_attrs")


def _in_stub(stub: ast.Module) -> list[tuple[str | None, list[str]]]:
    imports = (node for node in ast.walk(stub) if isinstance(node, ast.ImportFrom))
    return [(n.module, [a.name for a in n.names]) for n in imports if n.level == 1]


def _in_arguments(call: ast.Call) -> list[tuple[str | None, list[str]]]:
    """Raise ValueError unless they are written out."""
    given: dict[str | None, ast.expr] = dict(zip(_PARAMETERS, call.args, strict=False))
    given |= {keyword.arg: keyword.value for keyword in call.keywords}
    if None in given:
        raise ValueError
    modules, attributes = (
        ast.literal_eval(given[name]) if name in given else None
        for name in _PARAMETERS[1:]
    )
    found = [(None, modules or []), *dict(attributes or {}).items()]
    return [
        (module and str(module), sorted(map(str, names))) for module, names in found
    ]


def attached_imports(
    call: ast.Call, stub: Callable[[], ast.Module | None]
) -> list[ast.ImportFrom] | None:
    """Return the imports that the call stands for, or None if reading cannot tell."""
    if not call.args or last_name(call.args[0]) != "__name__":
        return None
    try:
        if last_name(call) == "attach":
            found = _in_arguments(call)
        elif last_name(call) == "attach_stub" and (tree := stub()):
            found = _in_stub(tree)
        else:
            return None
    except (ValueError, TypeError):
        return None
    if any("*" in names for _, names in found):
        return None
    return [
        ast.copy_location(
            ast.ImportFrom(
                module, [ast.copy_location(ast.alias(n), call) for n in names], 1
            ),
            call,
        )
        for module, names in found
    ]
