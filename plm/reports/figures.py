"""The look that all pictures share, and their saving."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import Formatter

from plm.arrays import Floats
from plm.reports import ImageFormat
from plm.reports.formatting import folded, shortened
from plm.results import Bins

INK, MUTED, GREY, FAINT = "#1c2430", "#667085", "#aab2c0", "#e4e7ec"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0b63a8", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b5b95", "#8c6d31")
BLUE, RED = COLOURS[:2]

_SAVING: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None, "Creator": None}},
    "png": {"metadata": {"Software": None}, "pil_kwargs": {"compress_level": 1}},
}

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
    with styled():
        figure.savefig(file, format=image_format, **_SAVING[image_format])
    return file.getvalue()


def render(
    draw: Callable[[Figure], object], inches: tuple[float, float], image_format: ImageFormat
) -> bytes:
    """A figure of any layout. Panels are quicker through `panel_figure`."""
    with styled():
        figure = Figure(inches, layout="constrained")
        draw(figure)
    return saved(figure, image_format)


def label(axes: Axes, x: str, y: str) -> None:
    axes.set_xlabel(shortened(x, 48))
    axes.set_ylabel(folded(y, 32))


def legend(axes: Axes, entries: Mapping[str, Any]) -> None:
    """Above the plot, where it hides nothing."""
    if entries:
        axes.legend(
            list(entries.values()),
            list(entries),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=min(len(entries), 4),
        )


def dots(axes: Axes, x: Any, y: Any, colour: str = MUTED, size: float = 9) -> Any:
    alpha = float(np.interp(len(x), [50, 1000], [0.7, 0.3]))
    return axes.scatter(x, y, size, colour, alpha=alpha, linewidths=0, rasterized=len(x) > 300)


def binned(axes: Axes, x: Floats, bins: Bins, colour: str, spread: bool) -> dict[str, Any]:
    """A dot at each bin's mean, larger for more rows. Gives the legend's entries."""
    if not bins.means:
        return {}
    means, rows = np.array(bins.means), np.array(bins.rows)
    sizes = 5 + 9 * np.sqrt(rows / rows.max())
    shown = {"group mean": axes.scatter(x, means, sizes, colour, alpha=0.75, lw=0, zorder=2.5)}
    if spread and bins.deviations:
        ends = means - np.array(bins.deviations), means + np.array(bins.deviations)
        axes.vlines(x, *ends, colour, alpha=0.25, linewidth=1.1, zorder=1.2)
        shown["± 1 SD"] = Line2D([], [], c=colour, alpha=0.4, ls="", marker="|", markersize=8)  # type: ignore[assignment]
    return shown


class PlainNumbers(Formatter):
    """Ticks that each read in full, with no offset or multiplier at the end of the axis."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:.6g}"

    def format_ticks(self, values: list[float]) -> list[str]:
        largest = max(map(abs, values), default=0)
        step = abs(values[1] - values[0]) if len(values) > 1 else 0
        if step and 1e-4 <= largest < 1e10:
            decimals = max(0, -int(Decimal(f"{step:.2g}").as_tuple().exponent))
            # Years take no separator.
            form = f"z{',' if largest >= 1e4 else ''}.{decimals}f"
            texts = [format(value, form) for value in values]
        else:
            texts = [self(value) if abs(value) > step / 1e6 else "0" for value in values]
        return [text.replace("-", "−") for text in texts]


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
        "legend.fontsize": 8,
        "legend.frameon": False,
        "legend.borderpad": 0,
        "legend.borderaxespad": 0.4,
        "legend.labelspacing": 0.2,
        "legend.columnspacing": 1.0,
        "legend.handlelength": 1.2,
        "legend.handletextpad": 0.4,
        "lines.linewidth": 1.6,
    }
