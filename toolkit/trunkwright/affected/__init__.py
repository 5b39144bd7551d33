"""`trunkwright affected`: the packages of a monorepo that a change reaches."""

__all__: list[str] = []
