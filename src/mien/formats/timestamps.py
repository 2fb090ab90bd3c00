"""Formatting of times for display."""


def format_timestamp(seconds: float, decimals: int = 1, *, always_hours: bool = False) -> str:
    """Format `seconds` as `m:ss.f`, as `h:mm:ss.f` from one hour, or as `hh:mm:ss.f` with `always_hours`."""
    total_minutes, remainder = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(total_minutes), 60)
    width = decimals + 3 if decimals else 2
    seconds_text = f"{remainder:0{width}.{decimals}f}"
    if always_hours:
        return f"{hours:02d}:{minutes:02d}:{seconds_text}"
    if hours:
        return f"{hours}:{minutes:02d}:{seconds_text}"
    return f"{minutes}:{seconds_text}"
