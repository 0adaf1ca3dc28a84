"""The tables of a run, as Markdown that also lines up in a terminal."""

from collections.abc import Callable

from results import Result, Row, Run, mean_ratio, ratios


def markdown(header: list[str], lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *lines)]
    padded = (
        [cell.ljust(width) for cell, width in zip(line, widths)] for line in [header, ["---"] * len(header), *lines]
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in padded) if lines else ""


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def cell(row: Row, contender: str, show: Callable[[Result], str]) -> str:
    if contender not in row.results:
        return "-"
    return show(result) if (result := row.results[contender]) else "failed"


def milliseconds(row: Row, contender: str) -> str:
    return cell(row, contender, lambda result: f"{result.seconds * 1e3:.3f}")


def megabytes(row: Row, contender: str) -> str:
    return cell(row, contender, lambda result: f"{result.peak_bytes / 1e6:.0f}")


def means(run: Run) -> str:
    def against(rows: list[Row], rival: str) -> str:
        return (
            f"{mean:.2f} ({len(ratios(rows, rival))} of {len(rows)} rows)" if (mean := mean_ratio(rows, rival)) else "-"
        )

    lines = []
    for mode, group in sorted(
        dict.fromkeys((row.mode, row.group) for row in run.rows), key=lambda key: key[0] != "reverse"
    ):
        rows = [row for row in run.rows if (row.mode, row.group) == (mode, group)]
        lowest = min(ratios(rows, "enzyme"), default=None)
        lines.append([mode, group, against(rows, "enzyme"), number(lowest), against(rows, "jax")])
    return markdown(
        ["Mode", "Group", "Enzyme / ribozyme, geometric mean", "Lowest", "JAX / ribozyme, geometric mean"], lines
    )


def times(run: Run, mode: str) -> str:
    header = ["Kernel", "Group", "Size", "Function (ms)", "ribozyme (ms)", "Enzyme (ms)", "JAX (ms)"]
    lines = [
        [
            row.title,
            row.group,
            row.size,
            f"{row.function_seconds * 1e3:.3f}",
            *[milliseconds(row, contender) for contender in ("ribozyme", "enzyme", "jax")],
            number(row.ratio("enzyme")),
            number(row.ratio("jax")),
        ]
        for row in run.rows
        if row.mode == mode
    ]
    return markdown([*header, "Enzyme / ribozyme", "JAX / ribozyme"], lines)


def twins(run: Run) -> str:
    lines = [
        [
            row.title,
            row.mode,
            row.size,
            milliseconds(row, "ribozyme"),
            milliseconds(row, "twin"),
            number((ratio := row.ratio("twin")) and 1 / ratio),
        ]
        for row in run.rows
        if "twin" in row.results
    ]
    return markdown(["Kernel", "Mode", "Size", "Original (ms)", "Twin in C (ms)", "Original / twin"], lines)


def costs(run: Run) -> str:
    """The time to a first gradient, and the peak memory at the largest size that was run."""
    largest = {row.kernel: row for row in run.rows if row.mode == "reverse"}
    lines = [
        [
            startup.kernel,
            startup.language,
            *map(number, (startup.cold, startup.warm, startup.enzyme)),
            *[megabytes(largest[startup.kernel], contender) for contender in ("ribozyme", "enzyme")],
        ]
        for startup in run.startups
    ]
    header = ["Kernel", "Language", "First gradient (s)", "From the cache (s)", "Enzyme's build (s)"]
    return markdown([*header, "Peak memory (MB)", "Enzyme's (MB)"], lines)


def tables(run: Run) -> dict[str, str]:
    """By the name of its marker in the manual. A table with no rows is empty."""
    return {
        "reverse": times(run, "reverse"),
        "forward": times(run, "forward"),
        "twins": twins(run),
        "costs": costs(run),
        "means": means(run),
    }
