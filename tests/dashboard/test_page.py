"""The page in Chromium, against real daemons."""

import os
import re
import signal
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.processes import descendants
from stream.wire.names import shard_of
from tests.dashboard.web import fetch, get, lone_dashboard, url_of
from tests.pipeline import LONG, WINDOW, show, tone

MARKUP = '<img src=x onerror="throw 1">&amp;'


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def drag(page, *shares):
    """Between two places on the waveforms, each a share of their width."""
    surface = page.locator(".scope .u-over")
    expect(surface).to_be_visible()
    box = surface.bounding_box()
    for share, press in zip(shares, (page.mouse.down, page.mouse.up), strict=True):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + 50, steps=2)
        press()


def name_class(page, name):
    page.get_by_label("Class name").fill(name)
    page.keyboard.press("Enter")


def labels_of(running, sensor):
    running.settle()
    labels = get(running, "trace", sensor=sensor, seconds=100)["labels"]
    return [(label["label"], label["start"], label["end"]) for label in labels]


def test_see_predictions_teach_a_new_class_and_roll_back(running, page):
    before, publisher = running.settle()["model_version"], running.publisher("pump")
    page.goto(url_of(running))
    show(publisher, "slow", 0)
    line = page.get_by_role("row").filter(has=page.get_by_role("link", name="pump", exact=True))
    expect(line).to_contain_text("slow")
    show(publisher, "fast", 8)
    expect(line).to_contain_text("fast")

    show(publisher, "shrill", 16)
    expect(line).to_contain_text("Unknown signal")
    running.settle()
    line.click()
    drag(page, 0.3, 0.9)  # of the 10 s up to 24
    button(page, "New class…").click()
    name_class(page, MARKUP)
    expect(page.locator(".toast")).to_contain_text(f"as “{MARKUP}”")
    assert labels_of(running, "pump") == [(MARKUP, pytest.approx(17, abs=0.05), pytest.approx(23, abs=0.05))]
    show(publisher, "shrill", 24)
    state = page.locator(".title .class")
    expect(state).to_have_text(MARKUP)

    page.keyboard.press("m")
    expect(page.locator(".matrix")).to_contain_text(MARKUP)
    button(page, f"Roll back to version {before}").click()
    button(page, "Roll back").click()
    expect(page.get_by_role("row", name=f"rolled back to version {before}")).to_contain_text("Live")
    assert labels_of(running, "pump") == []
    show(publisher, "shrill", 32)
    page.go_back()
    expect(state).to_have_text(re.compile("^(slow|fast)$"))


def test_the_keyboard_finds_labels_scrolls_and_erases(running, page):
    publisher = running.publisher("typed")
    show(publisher, "slow", 0)
    running.settle()
    page.goto(url_of(running))
    expect(page.get_by_role("searchbox")).to_be_visible()
    page.keyboard.type("/TYPED")
    expect(page.get_by_role("row")).to_have_count(2)
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    bar = page.locator(".labelling")
    page.keyboard.press(button(page, "slow").locator("kbd").inner_text())
    expect(bar).to_contain_text("Labelling everything from now on")
    show(publisher, "slow", 8)
    page.keyboard.press("0")
    expect(bar).to_contain_text("Label from now on")
    show(publisher, "slow", 16)
    assert labels_of(running, "typed") == [("slow", pytest.approx(8), pytest.approx(16))]

    expect(page.get_by_role("slider")).to_have_attribute("max", "24")
    with page.expect_response(re.compile("end=14&")) as scrolled:
        for _ in range(4):
            page.keyboard.press("ArrowLeft")
    assert scrolled.value.json()["start"] == 4
    expect(button(page, "slow")).to_be_disabled()
    for key in ("Shift+ArrowLeft", "Shift+ArrowLeft", "0"):
        page.keyboard.press(key)
    expect(page.locator(".toast")).to_contain_text("Erased")
    assert [time for label in labels_of(running, "typed") for time in label[1:]] == pytest.approx(
        [8, 12.72, 14, 16]
    )


def test_a_thousand_sensors_are_paged_and_filtered_on_a_narrow_dark_screen(running, page):
    names = [f"motor-{number}" for number in range(999)] + [f"motor-{MARKUP}"]
    kinds = ["fast" if number % 100 == 0 else "slow" for number in range(1000)]
    samples = {kind: tone(kind, WINDOW).tobytes() for kind in set(kinds)}
    running.push(
        *(
            {"sensor": name, "t0": 0, "samples": samples[kind]}
            for name, kind in zip(names, kinds, strict=True)
        )
    )
    running.wait_for(sensor_count=1000)
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(url_of(running))
    page.get_by_role("searchbox").fill("motor")
    expect(page.get_by_text("25 of 1,000")).to_be_visible()
    button(page, "Next").click()
    links = page.locator("tbody a")
    expect(links).to_have_text(names[25:50])
    button(page, "fast 10").click()
    expect(links).to_have_text(names[::100])
    button(page, "All 1,000").click()
    page.get_by_role("searchbox").fill("<img")
    expect(links).to_have_text(names[-1:])
    links.click()
    expect(page.get_by_role("heading", name=names[-1])).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.keyboard.press("t")
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_events_lead_to_their_moment(running, page):
    with running.publisher("watched-fan") as publisher:
        show(publisher, "fast", 0)
        publisher.send(tone("slow", 6 * LONG), t0=8)
        publisher.send(30 * tone("shrill", 3 * LONG), t0=56)
    page.goto(url_of(running, "events"))
    lines = page.get_by_role("row").filter(has_text="watched-fan")
    for event in ("Alert cleared", "Drift"):
        expect(lines.filter(has_text=event).first).to_be_visible()
    with page.expect_response(re.compile("api/trace")) as opened:
        lines.filter(has_text="Alert raised").last.get_by_role("link").click()
    assert opened.value.json()["windows"]["state"][0] == "fast"


def test_from_nothing_to_a_cloud_model_behind_a_token(pipeline, page):
    fresh = pipeline(start=False, model='kind = "cloud"', extra="[security]\ntoken = true")
    banner = page.get_by_role("alert")
    with lone_dashboard(fresh):
        page.goto(url_of(fresh))
        page.get_by_label("Token").fill("a guess")
        page.keyboard.press("Enter")
        expect(page.get_by_text("That token was not accepted.")).to_be_visible()
        page.get_by_label("Token").fill(Path(fresh.config.state_dir, "dashboard.token").read_text())
        page.keyboard.press("Enter")
        expect(banner).to_contain_text("The pipeline does not answer")
    expect(page.get_by_text("Disconnected")).to_be_visible()
    fresh.start()
    expect(banner).to_be_empty()
    expect(page.get_by_text("Waiting for the first sensor")).to_be_visible()

    kinds = {"one": "slow", "two": "fast", "three": "slow"}
    for sensor, kind in kinds.items():
        show(fresh.publisher(sensor), kind, 0)
    expect(page.get_by_text("There is no model yet")).to_be_visible()
    page.keyboard.press("r")
    cards = page.get_by_role("article")
    expect(cards).to_have_count(3)
    for sensor in ("one", "two"):
        card = cards.filter(has=page.get_by_role("link", name=sensor))
        button(card, "New class…").click()
        name_class(page, kinds[sensor])
        expect(card).to_have_count(0)
    page.keyboard.press("d")
    expect(page.get_by_text("17 of this hour's 20 left")).to_be_visible()

    page.keyboard.press("m")
    expect(page.locator(".concepts canvas").first).to_be_visible()
    expect(page.get_by_role("row", name=re.compile(r"^fast .*axis \d+"))).not_to_have_count(0)
    button(page.get_by_role("row", name=re.compile("^fast")), "Rename").click()
    name_class(page, "quick")
    expect(page.get_by_role("row", name=re.compile("^quick.*Rename"))).to_be_visible()
    button(page, "Freeze").click()
    expect(button(page, "Unfreeze")).to_be_visible()
    assert fresh.status()["model_frozen"]


def test_shards_show_as_one_fleet_and_one_may_be_away(pipeline, page):
    sharded = pipeline(top="shards = 2", model='kind = "ppnn"')
    names = [next(name for n in count() if shard_of(name := f"pump-{n}", 2) == shard) for shard in (0, 1)]
    for name, kind in zip(names, ("slow", "fast"), strict=True):
        show(sharded.publisher(name), kind, 0)
        sharded.settle()
        page.goto(url_of(sharded, f"sensor?name={name}&start=0&end=8"))
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        button(page, "New class…").click()
        name_class(page, kind)
        expect(page.locator(".toast")).to_contain_text(kind)
        assert labels_of(sharded, name) == [(kind, 0, 8)]
    page.keyboard.press("m")
    expect(page.locator(".card", has_text="Smoothing σ").locator("tbody .class")).to_have_text(
        ["fast", "slow"]
    )
    page.keyboard.press("f")
    expect(page.locator("tbody a")).to_have_count(2)

    # Its supervisors are held too, or they would soon replace it.
    pids = descendants(sharded.launched.process.pid)
    with ExitStack() as held:
        for pid in (sharded.launched.process.pid, pids["shard-1"], pids["shard-1/envoy"]):
            os.kill(pid, signal.SIGSTOP)
            held.callback(os.kill, pid, signal.SIGCONT)
        expect(page.get_by_text("The sensors of shard 1 are missing here.")).to_be_visible()
        expect(page.locator("tbody a")).to_have_text(names[:1])
        expect(page.get_by_role("alert")).to_contain_text("shard-1/envoy")
        assert fetch(sharded, "/healthz")[0] == 503
