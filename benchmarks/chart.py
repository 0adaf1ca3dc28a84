"""Draws how many times as fast as Enzyme each derivative is."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from results import Row, Run, mean_ratio

# The offset of a size's bar within its kernel's line, and its colour.
BARS = {"small": (-0.2, "#8fbfe0"), "large": (0.2, "#1d5c8f")}


def draw_panel(axes: Axes, rows: list[Row]) -> None:
    """One group in one mode. Bars start at 1, so those that point left are losses."""
    kernels = list(dict.fromkeys(row.title for row in rows))
    for size, (offset, colour) in BARS.items():
        ratios = {row.title: ratio for row in rows if row.size == size and (ratio := row.ratio("enzyme"))}
        places = [kernels.index(kernel) + offset for kernel in ratios]
        if ratios:
            bars = axes.barh(places, [ratio - 1 for ratio in ratios.values()], 0.4, left=1, color=colour, label=size)
            axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios.values()], padding=2, fontsize=7)
    mean = mean_ratio(rows, "enzyme")
    title = f"{rows[0].group}, {rows[0].mode} mode"
    axes.set_title(f"{title}: mean {mean:.2f}" if mean else title, loc="left", fontsize=10)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(kernels)), kernels)
    axes.set_ylim(len(kernels) - 0.4, -0.6)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.use_sticky_edges = False
    axes.margins(x=0.12)
    axes.spines[["top", "right"]].set_visible(False)


def draw(run: Run, path: Path) -> None:
    modes = list(dict.fromkeys(row.mode for row in run.rows))
    groups = list(dict.fromkeys(row.group for row in run.rows))
    heights = [len({row.kernel for row in run.rows if row.group == group}) for group in groups]
    figure = Figure((4.8 * len(modes), 0.32 * sum(heights) + 0.5 * len(groups) + 0.8), layout="constrained")
    grid = figure.subplots(len(groups), len(modes), sharex=True, squeeze=False, height_ratios=heights)
    for group, line in zip(groups, grid):
        for mode, axes in zip(modes, line):
            draw_panel(axes, [row for row in run.rows if (row.group, row.mode) == (group, mode)])
    figure.supxlabel("Enzyme's time / ribozyme's time (above 1, ribozyme is faster)", fontsize=10)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ribozyme"}):
        figure.savefig(path, metadata={"Date": None})
