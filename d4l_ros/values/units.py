"""The measures that every layer shares."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

SECOND = 1_000_000_000  # ns
PATCH = 24  # pixels along the side of a patch
