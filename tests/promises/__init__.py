"""The two promises: what was offered keeps working, and what users stored keeps opening.

The literals here are what commits f14ce4d and 4b36483 offered and wrote. Add to them; never
change one to make a test pass. `$name` stands for an id or an address that differs in each run.
"""
