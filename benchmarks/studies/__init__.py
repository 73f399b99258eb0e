"""Each module here has a `run()` that gives `Section`s."""
