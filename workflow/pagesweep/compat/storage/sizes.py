def show(size: int) -> str:
    """Such as 512B, 8kB or 1.5GB."""
    for unit, factor in (("TB", 1 << 40), ("GB", 1 << 30), ("MB", 1 << 20), ("kB", 1 << 10)):
        if size >= factor:
            return f"{round(size / factor, 1):g}{unit}"
    return f"{size}B"
