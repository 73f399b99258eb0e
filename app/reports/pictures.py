"""A model's plots on one sheet."""

from typing import Literal

from app.reports.canvas import ImageFormat, render_panels
from app.reports.check_panels import check_panels
from app.reports.smooth_panels import smooth_panels
from plm.results import Diagnostics, ModelDocument


def plot(
    model: ModelDocument,
    diagnostics: Diagnostics,
    image_format: ImageFormat,
    only: Literal["smooths", "checks"] | None = None,
) -> bytes:
    panels = [
        *(smooth_panels(model, diagnostics) if only != "checks" else ()),
        *(check_panels(model, diagnostics) if only != "smooths" else ()),
    ]
    columns = 2 if len(panels) in (2, 4) else 3 if len(panels) <= 12 else 4
    heading = model.formula if panels else "This model has nothing of that kind to plot."
    return render_panels(panels, image_format, heading, columns)
