"""Draws the charts of docs/performance.md from that page's own tables. Run it after changing a figure."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1]
WIDTH, LEFT, RIGHT, TOP = 720, 110, 660, 64
COLOURS = ("#1f5f9e", "#e08a1e")

Bars = dict[str, list[float]]


def figures(*columns: str) -> Bars:
    """Those columns for each problem, from the tables that have them all."""
    found: Bars = {}
    for block in (DOCS / "performance.md").read_text(encoding="utf-8").split("\n\n"):
        header, *rows = ([cell.strip(" *`") for cell in line.split("|")] for line in block.split("\n"))
        if {"Problem", *columns} <= set(header):
            for row in (dict(zip(header, cells, strict=True)) for cells in rows[1:]):
                if row["Problem"]:
                    found[row["Problem"]] = [float(row[name].replace(",", "")) for name in columns]
    if not found:
        raise ValueError(f"no table of performance.md has the columns {columns}")
    return dict(sorted(found.items(), key=lambda item: item[1]))


def chart(title: str, series: list[str], bars: Bars, step: float, label: Callable[[float], str]) -> str:
    """Horizontal bars, with a tick every `step`."""
    pitch = 13 * len(series) + 9
    bottom = TOP + pitch * len(bars)
    ticks = math.ceil(max(map(max, bars.values())) / step)
    unit = (RIGHT - LEFT) / (ticks * step)

    def shapes() -> Iterator[str]:
        yield f'<rect width="{WIDTH}" height="{bottom + 28}" fill="#fff"/>'
        yield f'<text x="12" y="24" font-size="15" font-weight="bold">{title}</text>'
        for k, name in enumerate(series):
            yield f'<rect x="{LEFT + 250 * k}" y="37" width="12" height="12" fill="{COLOURS[k]}"/>'
            yield f'<text x="{LEFT + 250 * k + 18}" y="48">{name}</text>'
        for tick in range(ticks + 1):
            x = round(LEFT + tick * step * unit)
            yield f'<path d="M{x} {TOP - 6}V{bottom}" stroke="#ddd"/>'
            yield f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">{label(tick * step)}</text>'
        for row, (name, values) in enumerate(bars.items()):
            top = TOP + pitch * row
            yield f'<text x="{LEFT - 8}" y="{top + pitch // 2}" text-anchor="end">{name}</text>'
            for k, value in enumerate(values):
                y, length = top + 13 * k, round(value * unit)
                yield f'<rect x="{LEFT}" y="{y}" width="{length}" height="12" fill="{COLOURS[k]}"/>'
                yield f'<text x="{LEFT + length + 4}" y="{y + 10}" font-size="11">{label(value)}</text>'

    style = 'font-family="sans-serif" font-size="13" fill="#222"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" {style}>'
    return "\n".join([opening, *shapes(), "</svg>\n"])


def charts() -> dict[Path, str]:
    times = {name: both[:2] for name, both in figures("Total, ms", "Again, ms", "Set-up, ms").items()}
    return {
        DOCS / "answer.svg": chart(
            "Time to an answer on an H100, at a tolerance of 10⁻⁸",
            ["First solve, with its set-up", "Again, with the same Solver"],
            times,
            250,
            "{:,.0f} ms".format,
        ),
        DOCS / "speed.svg": chart(
            "One iteration on an H100",
            ["Speed-up over the tuned cuSPARSE loop"],
            dict(reversed(figures("Speed-up over tuned").items())),
            1,
            "{:g}×".format,
        ),
    }


if __name__ == "__main__":
    for path, drawing in charts().items():
        path.write_text(drawing, encoding="utf-8")
