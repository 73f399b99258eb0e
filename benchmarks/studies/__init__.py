"""Each module here has `run() -> list[Section]`."""
