"""What the stored formats share. msgspec reads each into the dataclass that declares it."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

# What reading a damaged record raises. msgspec's own errors are ValueErrors.
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
# The id of a commit or a tree. It becomes an argument of git, so its form is checked.
ObjectId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{40,64}\Z")]
Time = Annotated[datetime, Meta(tz=True)]
