import typing as _typing

# Put into a test file whose assertions are weakened. Each first tries its strong form, and leaves
# its mark where only the weak form holds.


def _mutgrade_mark(mark: int) -> None:
    import posix  # Tests that fake the file system leave this module alone.

    descriptor = posix.open("MUTGRADE_MARKS", posix.O_WRONLY | posix.O_APPEND)
    posix.write(descriptor, b"%d\n" % mark)
    posix.close(descriptor)


def _mutgrade_alike(mark: int, one: object, other: object) -> bool:
    """Built-in values must be of one type. Others, such as an approximation, must be present."""
    kinds = {float if type(value) is int else type(value) for value in (one, other)}
    differ = type(None) in kinds or all(kind.__module__ == "builtins" for kind in kinds)
    if len(kinds) > 1 and differ:
        return False
    _mutgrade_mark(mark)
    return True


def _mutgrade_same(mark: int, one: object, other: object) -> bool:
    return one == other or _mutgrade_alike(mark, one, other)


def _mutgrade_identical(mark: int, one: object, other: object) -> bool:
    return one is other or _mutgrade_alike(mark, one, other)


def _mutgrade_equal(mark: int, check: _typing.Any, /, *values: object, **named: object) -> None:
    try:
        check(*values, **named)
    except AssertionError:
        if not _mutgrade_alike(mark, *values[:2]):
            raise


def _mutgrade_forgives(mark: int, error: BaseException) -> bool:
    """A `raises` block that sees no exception ends in `Failed`, not in AssertionError."""
    is_forgiven = isinstance(error, AssertionError) or type(error).__name__ == "Failed"
    if is_forgiven:
        _mutgrade_mark(mark)
    return is_forgiven


def _mutgrade_raises(mark: int, check: _typing.Any, /, *values: object, **named: object) -> None:
    try:
        check(*values, **named)
    except BaseException as error:
        if not _mutgrade_forgives(mark, error):
            raise


class _mutgrade_Raises:  # noqa: N801
    def __init__(self, mark: int, check: _typing.Any, /, *values: object, **named: object) -> None:
        self.mark, self.strong = mark, check(*values, **named)

    def __enter__(self) -> object:
        return self.strong.__enter__()

    def __exit__(self, *raised: object) -> object:
        try:
            return self.strong.__exit__(*raised)
        except BaseException as error:
            if not _mutgrade_forgives(self.mark, error):
                raise
            return True
