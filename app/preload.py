"""What a spare pool process does while it waits, so that its first task is as quick as any."""

import plm
from app import tables
from plm import reports


def preload() -> None:
    """Import the tasks, the readers and matplotlib, by using them on a small table."""
    from app.models import tasks  # noqa: F401

    content = b"y,z\n" + b"".join(b"%d,%d\n" % (z * z % 7, z) for z in range(30))
    spec = plm.specify("y ~ s(z)")
    table = tables.read_file(content, "text/csv", None, spec.needs, {}, tables.ReadOptions())
    model, diagnostics = plm.fit_and_diagnose(table, spec)
    reports.html(model.document, diagnostics)
    reports.image(model.document, diagnostics, "png")
