"""ghstack's stacks, which `merge` and `rebase` take whole."""

__all__: list[str] = []
