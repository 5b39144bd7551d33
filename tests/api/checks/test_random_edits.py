"""After random edits, the quick ways give what a check of everything gives."""

import random

import pytest

from trunkwright.api.checks import _cache, _reach

MODULES = (
    *("pkg", "pkg.a", "pkg.b", "pkg._c", "pkg.d"),
    *("pkg.sub", "pkg.sub.e", "pkg.sub._f", "pkg._inner", "pkg._inner.g"),
)
PACKAGES = ("pkg", "pkg.sub", "pkg._inner")
FUNCTIONS, CLASSES = ("f", "g", "_h"), ("A", "B", "C", "_D")
NAMES = (*FUNCTIONS, *CLASSES, "LIMIT")
PARAMETERS = ("", "x", "x, y=1", "x=LIMIT", "y", "x, *, z=2")


def path_of(module):
    return module.replace(".", "/") + ("/__init__.py" if module in PACKAGES else ".py")


def statement(rng, importable):
    pick = rng.choice
    module, name, kind = pick(importable), pick(NAMES), pick(CLASSES)
    parent, _, last = pick([m for m in importable if "." in m]).rpartition(".")
    method = f"def {pick(('run', 'stop', '__init__'))}(self, {pick(PARAMETERS)}): pass"
    body = pick((method, method, f"@abc.abstractmethod\n    {method}", "size: int = 1"))
    base = pick(
        ("", "abc.ABC", pick(CLASSES), pick(CLASSES), f"{last}.{pick(CLASSES)}")
    )
    return pick(
        [
            *[f"def {pick(FUNCTIONS)}({pick(PARAMETERS)}):\n    return {pick('12')}"]
            * 3,
            *[f"class {kind}({base}):\n    {body}"] * 4,
            *[f"from {module} import {name}"] * 4,
            f"@dataclass(frozen={pick((True, False))})\nclass {kind}({base}):\n    {body}",
            f"from {module} import {name} as {pick(NAMES)}",
            f"from {module} import *",
            f"from {module} import *",
            f"from {module} import __all__",
            f"from {parent} import {last}",
            f"from {parent} import {last}\n{name} = {last}.{pick(NAMES)}",
            f"from {parent} import {last}\n__all__ = ['{name}'] + {last}.__all__",
            f"import {module}\n{module}.{name} = 1",
            f"__all__ = {rng.sample((*NAMES, last), 4)}",
            f"__all__ = {rng.sample(NAMES, 6)}",
            f"{kind} = {pick(CLASSES)}",
            f"LIMIT = {pick('12')}",
        ]
    )


class Package:
    def __init__(self, tree, seed):
        self.tree, self.rng = tree, random.Random(seed)
        self.has_cycles = seed % 5 == 0
        self.modules = {m: [self.draw(m) for _ in range(7)] for m in MODULES}
        for module in MODULES:
            self.save(module)

    def draw(self, module):
        later = MODULES[MODULES.index(module) + 1 :] or ["os.path"]
        return statement(self.rng, MODULES if self.has_cycles else later)

    def save(self, module):
        head = ["import abc", "from dataclasses import dataclass"]
        self.tree.write(
            {path_of(module): "\n".join([*head, *self.modules[module], ""])}
        )

    def edit(self):
        rng, module = self.rng, self.rng.choice(MODULES)
        lines, at = self.modules[module], rng.randrange(7)
        if rng.random() < 0.1:
            (self.tree.root / path_of(module)).unlink(missing_ok=True)
            return
        # Most real edits keep a definition's name.
        drafts = [self.draw(module) for _ in range(rng.choice((1, 50)))]
        alike = (
            d for d in drafts if d.partition("(")[0] == lines[at].partition("(")[0]
        )
        lines[at] = next(alike, drafts[0])
        self.save(module)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("seed", range(40))
def test_the_cache_gives_what_a_cold_run_gives(
    tree, seed, monkeypatch, tmp_path_factory
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(_cache, "_LEAST_FILES", 1)
    package, seen = Package(tree, seed), set()
    for _ in range(15):
        seen.add(cached := tree.run())
        assert cached == tree.run("--no-cache")
        package.edit()
    assert len(seen) > 1


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("seed", range(100))
def test_comparing_what_a_change_reaches_finds_all_that_changed(
    tree, seed, monkeypatch
):
    package, seen = Package(tree, seed), set()
    arguments = ("--since=HEAD", *["--signatures"] * bool(seed % 4))
    for _ in range(12):
        tree.commit()
        for _ in range(package.rng.choice((1, 1, 3))):
            package.edit()
        seen.add(reached := tree.run(*arguments))
        with monkeypatch.context() as patch:
            patch.setattr(_reach, "MOST_MODULES", 0)
            assert reached == tree.run(*arguments)
    assert len(seen) > 1
