"""Forms of Python that a catalog must get right."""
import logging, re, threading
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    LIMIT = 1

__all__ = ['limit']
LIMITS = {'low': 0, "high": 0XFF, 'step': .5, 'names': ['a', b"b"], 'pair': (1, 2)}
logger = logging.getLogger(__name__)


def limit(value, low=0, high: Literal[10] = 10):
    '''Limit a number to 1 range.'''
    if low > high: raise ValueError(f'{low} is above {high + 1}')
    if value < low:
        return low
    elif value > high:
        return high
    return value


def signs(a, b):
    return -a ** 2 + a // b % 3, (a & 3) | b << 1


def tidy(words, start, end):
    kept = sorted(w.strip() for w in words if w and not re.match(r'^#+\d*$', w))
    for word in kept:
        if word in {'-', '+'} or word is None or 0 <= len(word) < 2:
            continue
        if (size := len(word)) == max(start, end):
            break
    logger.info('kept %d', len(kept) + 1)
    assert start >= 0
    return kept[start:end] if size else f"{kept[0]!r:>10}" 'more'


def counter():
    if LIMITS:
        count = 0
    def step(by=1):
        nonlocal count
        count += by
        yield count
    return step


class Stock(dict):
    unit: str = ''
    order = lambda self, item: item[0]

    def __repr__(self):
        return 'Stock(%d)' % (len(self) + 1)

    @staticmethod
    def kind(command):
        match command:
            case {1: name, 2: _} if name != 'all':
                return True
            case [0, *rest] | (-1, *rest):
                return rest
            case _:
                return None

    async def take(self, name, lock=threading.Lock()):
        with lock:
            self.last = None
            try:
                await self.store.remove(name, force=False)
            except KeyError:
                del self[name]
                raise


if __name__ == '__main__':
    print(limit(1))
