"""What an open dashboard costs the pipeline's throughput.

    python -m benchmarks.dashboard [--sensors 1000] [--views fleet] [--rounds 30]

The pipeline is driven flat out without a pause, while a view in Chromium is in turn shown and
hidden. A hidden page asks for nothing. The browser shares the pipeline's cores and draws without a
GPU, which is the worst case. The timed part has no labels, as saving the model would swamp it.
"""

import argparse
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.load import Shape
from benchmarks.rig import running
from nodes.overview import fetch_status

TARGET = 0.10
TURN = 3.0  # seconds; a page asks afresh whenever it is shown, so short turns overstate the cost
VIEWS = {  # the address, and something that is there once the view has been drawn
    "fleet": ("fleet", ".timeline"),
    "sensor": ("sensor?name=sensor-0", ".scope canvas"),
    "model": ("model", ".matrix"),
}

# A headless browser has no tabs to switch between.
_SET_HIDDEN = """value => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def cpu_seconds(pid):
    stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK")


def open_hidden(browser, config, view):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(f"http://{config.endpoints.http}/#/{VIEWS[view][0]}")
    page.wait_for_selector(VIEWS[view][1])
    page.evaluate(_SET_HIDDEN, True)
    return page


def measure(driver, browser, views, rounds):
    """For each view, rows of: the rate while hidden, the cost, and the node's and the browser's CPU share."""
    pages, tools = (
        {view: open_hidden(browser, driver.config, view) for view in views},
        browser.new_browser_cdp_session(),
    )
    server = next(node["pid"] for node in fetch_status(driver.config)["nodes"] if node["role"] == "dashboard")

    def totals():
        drawing = sum(
            process["cpuTime"] for process in tools.send("SystemInfo.getProcessInfo")["processInfo"]
        )
        return np.array([time.perf_counter(), driver.heard, cpu_seconds(server), drawing])

    def turn(page, hidden):
        before = totals()
        page.evaluate(_SET_HIDDEN, hidden)
        time.sleep(TURN - 0.1)
        page.evaluate(_SET_HIDDEN, True)
        seconds, *amounts = totals() - before
        return np.array(amounts) / seconds

    rows = {view: [] for view in views}
    with ThreadPoolExecutor(1) as background:
        load = background.submit(driver.throughput, TURN * (2.1 * rounds * len(views) + 3), labels=False)
        time.sleep(TURN)
        before = turn(pages[views[0]], hidden=True)[0]
        for view in views * rounds:
            (shown, *shares), after = turn(pages[view], hidden=False), turn(pages[view], hidden=True)[0]
            rows[view].append((after, 1 - 2 * shown / (before + after), *shares))
            before = after
        assert not load.done(), "The load ended before the last turn."
        load.result()
    return {view: np.array(rows[view]) for view in views}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sensors", type=int, default=Shape.sensors)
    parser.add_argument("--views", nargs="+", choices=VIEWS, default=list(VIEWS))
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()
    with running(Shape(sensors=args.sensors)) as driver, sync_playwright() as playwright:
        while not driver.throughput(1).learnt:  # so that the model view has scores to show
            pass
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        results = measure(driver, browser, args.views, args.rounds)
    for view, rows in {**results, "all": np.concatenate(list(results.values()))}.items():
        (rate, cost, node, drawing), error = rows.mean(axis=0), rows[:, 1].std(ddof=1) / len(rows) ** 0.5
        print(
            f"{view:<7} costs {cost:5.1%} ± {error:.1%} of {rate:,.0f} windows/s; "
            f"of one core, the node takes {node:.1%} and the browser {drawing:.1%}"
        )
    return any(rows[:, 1].mean() >= TARGET for rows in results.values())


if __name__ == "__main__":
    raise SystemExit(main())
