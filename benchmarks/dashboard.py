"""What an open dashboard costs the pipeline's throughput.

    python -m benchmarks.dashboard [--sensors 1000] [--views fleet] [--rounds 5]

The pipeline is driven flat out, in turn with no page open and with a view open in Chromium. The
browser shares the pipeline's cores and draws without a GPU, which is the worst case. The timed
runs have no labels, because the pauses in which the model is saved would swamp the difference.
"""

import argparse
import os
import shutil
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.load import Shape
from benchmarks.rig import running
from nodes.overview import fetch_status

TARGET = 0.10
_SETTLING = 0.3  # seconds, for the browser to finish loading or dropping a page
VIEWS = {  # the address, and something that is there once the view has been drawn
    "fleet": ("fleet", ".timeline"),
    "sensor": ("sensor?name=sensor-0", ".scope canvas"),
    "model": ("model", ".matrix"),
}


def cpu_seconds(pid):
    stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sensors", type=int, default=Shape.sensors)
    parser.add_argument("--views", nargs="+", choices=VIEWS, default=list(VIEWS))
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=4.0, help="of each run")
    args = parser.parse_args()
    with running(Shape(sensors=args.sensors)) as driver, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, tools = (
            browser.new_page(viewport={"width": 1440, "height": 900}),
            browser.new_browser_cdp_session(),
        )
        server = next(n["pid"] for n in fetch_status(driver.config)["nodes"] if n["role"] == "dashboard")

        def used():
            processes = tools.send("SystemInfo.getProcessInfo")["processInfo"]
            return np.array([cpu_seconds(server), sum(process["cpuTime"] for process in processes)])

        def measure(view):
            """Windows a second, and the shares of one core that the node and the browser took."""
            page.goto("about:blank")
            if view:
                page.goto(f"http://{driver.config.endpoints.http}/#/{VIEWS[view][0]}")
                page.wait_for_selector(VIEWS[view][1])
            driver.throughput(_SETTLING, labels=False)
            before, run = used(), driver.throughput(args.seconds, labels=False)
            return run.rate, *(used() - before) / run.seconds

        driver.throughput(args.seconds)  # with labels, so that the model view has scores to show
        closed, runs = [measure(None)[0]], {view: [] for view in args.views}
        for view in args.views * args.rounds:
            rate, *shares = measure(view)
            closed.append(measure(None)[0])
            runs[view].append((1 - rate / np.mean(closed[-2:]), *shares))

    least, typical, most = np.quantile(closed, [0, 0.5, 1])
    print(f"{args.sensors:,} sensors, closed: {typical:,.0f} windows/s ({least:,.0f} to {most:,.0f})")
    for view, rows in runs.items():
        (cost, node, drawing), costs = np.median(rows, axis=0), [row[0] for row in rows]
        print(
            f"{view:<7} costs {cost:5.1%} ({min(costs):.1%} to {max(costs):.1%}); "
            f"of one core, the node takes {node:.1%} and the browser {drawing:.1%}"
        )
    return any(np.median(rows, axis=0)[0] >= TARGET for rows in runs.values())


if __name__ == "__main__":
    raise SystemExit(main())
