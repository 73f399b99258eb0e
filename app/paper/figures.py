"""The box plots and the scatter-plot matrix."""

import numpy as np
from matplotlib.figure import Figure

from app.paper.simulation import CURVES, SIZES, Errors
from plm.arrays import Floats
from plm.reports.figures import BLUE, COLOURS, GREY, INK, dots, render


def box_plots(errors: Errors) -> bytes:
    every = np.concatenate(list(errors.values()))

    def draw(figure: Figure) -> None:
        *plots, spare = figure.subplots(2, 3, sharey=True).flat
        for index, (axes, curve) in enumerate(zip(plots, CURVES, strict=True)):
            for place, (name, colour) in enumerate(zip(errors, COLOURS, strict=False)):
                axes.boxplot(
                    errors[name][:, index],
                    positions=np.arange(len(SIZES)) + 0.19 * (place - (len(errors) - 1) / 2),
                    widths=0.15,
                    patch_artist=True,
                    boxprops={"facecolor": colour, "linewidth": 0},
                    medianprops={"color": "white"},
                    whiskerprops={"color": colour},
                    showcaps=False,
                    flierprops={"markersize": 2, "markerfacecolor": colour, "markeredgewidth": 0},
                    label=f"{name}, {len(errors[name])} draws",
                )
            axes.set_xticks(range(len(SIZES)), list(map(str, SIZES)))
            axes.set(title=f"g = {curve}", xlabel="n", ylabel="" if index % 3 else "MAE")
            axes.grid(False, axis="x")
        # A fit that goes wild past its last row would otherwise flatten every box.
        top = 1.25 * float(np.quantile(every, 0.998))
        spare.set_ylim(0, top)
        spare.axis("off")
        hidden = f"{np.count_nonzero(every > top):,} of {every.size:,} fits lie above the plots"
        handles = plots[0].get_legend_handles_labels()
        spare.legend(*handles, loc="center", fontsize=11, title=hidden, alignment="left")

    return render(draw, (11, 6.4), "png")


def scatter_matrix(table: dict[str, Floats]) -> bytes:
    def draw(figure: Figure) -> None:
        grid = figure.subplots(len(table), len(table), sharex="col", sharey="row")
        for row, (down, y) in enumerate(table.items()):
            for column, (across, x) in enumerate(table.items()):
                axes = grid[row, column]
                if row == column:
                    counts = axes.twinx()
                    counts.hist(x, 20, color=GREY)
                    counts.axis("off")
                else:
                    dots(axes, x, y, BLUE, size=6)
                axes.set_xlabel(across, color=INK)
                axes.set_ylabel(down, color=INK)
                axes.label_outer()

    return render(draw, (8, 7.5), "png")
