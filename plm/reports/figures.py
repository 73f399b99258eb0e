"""The look that all pictures share, and their saving."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plm.reports import ImageFormat
from plm.reports.formatting import folded, shortened

INK, MUTED, GREY, FAINT = "#1c2430", "#667085", "#aab2c0", "#e4e7ec"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0b63a8", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b5b95", "#8c6d31")
BLUE, RED = COLOURS[:2]
PANEL_INCHES = (4.8, 3.4)

_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
)


@dataclass(frozen=True)
class Panel:
    """One plot, with the sentence that says how to read it."""

    title: str
    caption: str
    draw: Callable[[Axes], object]


@contextmanager
def styled() -> Iterator[None]:
    # Warnings of missing glyphs would put a caller's text in the log.
    with matplotlib.rc_context(_style()), warnings.catch_warnings(action="ignore"):
        yield


def saved(figure: Figure, image_format: ImageFormat) -> bytes:
    file = io.BytesIO()
    metadata = {"Date": None, "Creator": None} if image_format == "svg" else {"Software": None}
    with styled():
        figure.savefig(file, format=image_format, metadata=metadata)
    return file.getvalue()


def render(
    draw: Callable[[Figure], object], inches: tuple[float, float], image_format: ImageFormat
) -> bytes:
    with styled():
        figure = Figure(inches, layout="constrained")
        draw(figure)
    return saved(figure, image_format)


def label(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=shortened(x, 56), ylabel=folded(y, 38))


def dots(axes: Axes, x: Any, y: Any, colour: str = MUTED, size: float = 9) -> None:
    alpha = float(np.interp(len(x), [50, 1000], [0.7, 0.3]))
    axes.scatter(x, y, size, colour, alpha=alpha, linewidths=0, rasterized=True)


@cache
def _style() -> dict[Any, Any]:
    installed = set(font_manager.get_font_names())
    return {
        "font.family": ["sans-serif", "DejaVu Sans", *(f for f in _CJK_FONTS if f in installed)],
        "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
        "font.size": 10.5,
        # A name with two dollar signs is not a formula.
        "text.parse_math": False,
        # SVG keeps text as text, so the reader's own fonts draw any script.
        "svg.fonttype": "none",
        "svg.hashsalt": "plm",
        "savefig.dpi": 160,
        "figure.titlesize": 11,
        "figure.constrained_layout.w_pad": 0.08,
        "figure.constrained_layout.h_pad": 0.06,
        "text.color": INK,
        "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
        "axes.titlelocation": "left",
        "axes.titleweight": "bold",
        "axes.titlesize": 11.5,
        "axes.labelcolor": INK,
        "axes.edgecolor": GREY,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.formatter.limits": (-4, 7),
        "axes.formatter.offset_threshold": 6,
        "grid.color": FAINT,
        "grid.linewidth": 0.6,
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "xtick.labelsize": 9.5,
        "ytick.labelsize": 9.5,
        "legend.fontsize": 9,
        "legend.edgecolor": "none",
        "legend.framealpha": 0.85,
        "lines.linewidth": 1.6,
    }
