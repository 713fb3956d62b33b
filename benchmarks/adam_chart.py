"""Draws the results that adam.py wrote with --json, one panel for each file. Needs matplotlib."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from matplotlib import pyplot

COLOURS = {"OpBuilder": "#1f6fb2", "torch": "#e08a2e", "DeepSpeed": "#8a8a8a"}
# A longer bar is cut here, and its label tells the rest.
LONGEST = 3.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "adam", "font.size": 9})
    figure, panels = pyplot.subplots(
        1, len(args.results), figsize=(10, 3.8), sharey=True, squeeze=False, layout="constrained"
    )
    legend = {}
    for panel, path in zip(panels[0], args.results, strict=True):
        run = json.loads(path.read_text())
        for row, result in enumerate(run["results"].values()):
            for place, (name, ms) in enumerate(result["ms"].items()):
                ratio = ms / result["ms"]["OpBuilder"]
                y = row + 0.27 * (place - (len(result["ms"]) - 1) / 2)
                legend[name] = panel.barh(y, min(ratio, LONGEST), 0.25, color=COLOURS[name])
                if place:
                    panel.bar_label(
                        legend[name],
                        [f"{ratio:#.3g}x"],
                        padding=2,
                    )
        panel.set(title=run["machine"], xlim=(0, LONGEST + 0.6), xticks=[])
        panel.set_yticks(range(len(run["results"])), list(run["results"]))
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0][0].invert_yaxis()
    title = f"Time of a step, as a multiple of OpBuilder's. Bars end at {LONGEST}x."
    figure.legend(
        legend.values(), legend, title=title, loc="outside lower center", ncols=3, frameon=False
    )
    figure.savefig(args.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
