"""`trunkwright api`: checks that `__all__` lists what is public.

Imports point one way: output, then fix, then checks, then analysis.
"""

__all__: list[str] = []
