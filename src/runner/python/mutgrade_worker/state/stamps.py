"""Reads the number that CPython changes with each edit of a dictionary (PEP 509).

To read it touches no reference count, so a fork copies no page for it.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

try:
    import ctypes
except ImportError:  # An interpreter can be built without it.
    _HAS_CTYPES = False
else:
    _HAS_CTYPES = True

_WORD = 8
# The stamp follows the header of every object and the number of items.
_OFFSET = object.__basicsize__ + _WORD


def reader(namespaces: Sequence[dict[str, Any]]) -> Callable[[], tuple[int, ...]]:
    """Gives their stamps in order, and one more. The caller must keep them alive."""
    addresses = [id(namespace) + _OFFSET for namespace in namespaces]
    low = min(addresses)
    places = [(address - low) // _WORD for address in addresses]
    span = (ctypes.c_uint64 * (max(places) + 1)).from_address(low)
    words = memoryview(span).cast("B").cast("Q")
    # With one place alone, it would give no tuple.
    return partial(itemgetter(*places, places[0]), words)


def _works() -> bool:
    """Python 3.14 dropped the stamp. In the others, see that it is where it should be."""
    if not _HAS_CTYPES or sys.version_info >= (3, 14) or sys.maxsize < 2**32:
        return False
    namespace: dict[str, Any] = {"a": 0}
    read = reader([namespace])
    stamps = {read()[0]}
    for value in (1, 0):
        namespace["a"] = value
        stamps.add(read()[0])
    return len(stamps) == 3


AVAILABLE = _works()
