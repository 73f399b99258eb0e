"""Tables that are uploaded or named once, and used many times."""
