"""Usage: chart.py JSON... > docs/speed.svg

Draws the figures that compare.py wrote: our rate over the peer's, one at a time and in batches.
"""

import json
import pathlib
import sys
from html import escape

# A row's label, and its cases for one job and for four.
ROWS = [(f"CSIDH-{bits} action", f"action-{bits}", f"batch-{bits}") for bits in (512, 1024, 2048)] + [
    (f"SIKEp{bits} decaps", f"decaps-{bits}", f"batch-decaps-{bits}") for bits in (434, 503, 610, 751)
]
SERIES = [("One at a time", "#6baed6"), ("Four at a time", "#08519c")]
WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 720, 150, 50, 66, 42, 15


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'


def draw(rates: dict[str, float], cpu: str) -> list[str]:
    bottom = TOP + ROW * len(ROWS)
    unit = (WIDTH - LEFT - RIGHT) / max(rates[case] for _, *cases in ROWS for case in cases)
    shapes = [box(0, 0, WIDTH, bottom + 28, "white"), text(LEFT, 22, f"Our rate on one core ÷ the peer's ({cpu})")]
    for index, (name, colour) in enumerate(SERIES):
        shapes += [box(LEFT + 140 * index, 34, BAR, BAR, colour), text(LEFT + 140 * index + 20, 46, name)]
    for row, (label, *cases) in enumerate(ROWS):
        shapes.append(text(LEFT - 8, TOP + ROW * row + BAR + 5, label, "end"))
        for index, (case, (_, colour)) in enumerate(zip(cases, SERIES)):
            y, length = TOP + ROW * row + (BAR + 1) * index, unit * rates[case]
            shapes += [box(LEFT, y, length, BAR, colour), text(LEFT + length + 5, y + 12, f"{rates[case]:.2f}")]
    peer = LEFT + unit
    shapes += [box(peer, TOP - 6, 1, bottom - TOP + 4, "black"), text(peer, bottom + 14, "peer", "middle")]
    style = f'viewBox="0 0 {WIDTH} {bottom + 28}" width="{WIDTH}" font-family="sans-serif" font-size="13"'
    return [f'<svg xmlns="http://www.w3.org/2000/svg" {style}>', *shapes, "</svg>"]


def main() -> None:
    reports = [json.loads(pathlib.Path(name).read_text()) for name in sys.argv[1:]]
    rates = {row["case"]: 1 / row["ratio"] for report in reports for row in report["figures"] if row["ratio"]}
    if missing := [case for _, *cases in ROWS for case in cases if case not in rates]:
        sys.exit(f"chart.py: no ratio for {', '.join(missing)}; run the benchmarks with their peers")
    print("\n".join(draw(rates, reports[0]["cpu"])))


if __name__ == "__main__":
    main()
