def limit(value: float, low: float, high: float) -> float:
    """The number from `low` to `high` that is nearest to `value`."""
    if low > high:
        raise ValueError("low is above high")
    if value < low:
        return low
    if value > high:
        return high
    return value
