"""The merge decision: facts and settings in, a decision with typed reasons out.

Nothing here reads or writes anything.
"""

__all__: list[str] = []
