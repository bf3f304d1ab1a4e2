"""How quickly the visualizer answers with 100,000 incidents. Exits with 1 if a page misses its target.

Run: python benchmarks/pages.py
"""

from __future__ import annotations

import json
import random
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import httpx
from msgspec.structs import replace

import percept
from evidence import EvidenceItem, EvidenceStore
from percept.common.times import rfc3339
from percept.core.incidents import Incident
from percept.core.records import Fired
from percept.memory.marks import Mark, Marks
from percept.store.history import CameraStatus
from percept.store.ledger import Batch, Ledger
from percept.store.pruning import merge_old_counts
from percept.store.state import State
from visualizer.access import Access
from visualizer.server import listen, make_server, url_of
from visualizer.viewed_state import open_viewed_state

if TYPE_CHECKING:
    from playwright.sync_api import Page

INCIDENTS, MARKS, CAMERAS, DAYS = 100_000, 2000, 8, 90
TARGET, REPEATS = 0.2, 9
PORCH = [[0.4, 0.5], [0.6, 0.5], [0.6, 0.9], [0.4, 0.9]]
DRAWN = """([route, selector]) => new Promise((resolve) => {
  const began = performance.now(), main = document.querySelector("main");
  main.replaceChildren();
  new MutationObserver((_, observer) => {
    if (!main.querySelector(selector)) return;
    observer.disconnect();
    main.getBoundingClientRect();
    resolve((performance.now() - began) / 1000);
  }).observe(main, {childList: true, subtree: true});
  location.hash = route;
})"""


def detection_lines() -> Iterator[str]:
    """Half an hour at 5 fps, with someone crossing in 10 s each minute."""
    for step in range(30 * 60 * 5):
        x = 0.02 + step % 300 * 0.02
        found = [{"label": "person", "score": 0.9, "box": [x - 0.04, 0.4, x + 0.04, 0.7]}] if x < 0.99 else []
        yield json.dumps({"t": step / 5, "detections": found})


def fill(state: State) -> list[Incident]:
    """One camera is really watched, for its trace. Copies of its incident make up the rest."""
    source = state.folder / "boxes.jsonl"
    source.write_text("\n".join(detection_lines()))
    config = {
        "cameras": {"yard": {"source": str(source), "zones": {"porch": PORCH}}},
        "goals": {"visitor": {"when": "enters", "zone": "porch"}},
    }
    *_, model = percept.watch(config, state=state.folder)
    chance, start, step = random.Random(1), time.time() - DAYS * 86400, (DAYS - 1) * 86400 / INCIDENTS
    made = [
        replace(
            model,
            id=f"inc_{chance.getrandbits(96):024x}",
            episode=f"ep_{number:024x}",
            camera=f"camera_{number % CAMERAS}",
            goal=chance.choice(("visitor", "loiterer", "parcel")),
            label=chance.choice(("person", "car", "dog")),
            t=number * step,
            at=rfc3339(start + number * step),
        )
        for number in range(INCIDENTS)
    ]
    with closing(Ledger(state.database)) as ledger:
        for first in range(CAMERAS):
            own = made[first::CAMERAS]
            status = CameraStatus(
                own[0].camera, "made up", "", True, False, "run", own[-1].t, start, start, ()
            )
            ledger.commit([Batch(status, (), [Fired(each.t, each) for each in own])])
        with ledger.database.transaction() as db:
            merge_old_counts(db)
    with EvidenceStore(state.evidence) as store:
        for each in made[-100:]:
            store.put_all(
                each.episode,
                [EvidenceItem("picture", chance.randbytes(150_000), "image/jpeg")],
                incident=True,
            )
    marks = Marks(state)
    for each in chance.sample(made, MARKS):
        marks.put(each, chance.choice(list(Mark)))
    return [*made, model]


def timed(client: httpx.Client, name: str, path: str, body: object = None) -> float:
    """Prints the medians, and returns that of the CPU time, which other work on the machine leaves alone."""
    walls, cpus = [], []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), time.process_time()
        client.request("POST" if body else "GET", f"api/{path}", json=body).raise_for_status()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    print(f"{name:38}{statistics.median(cpus) * 1000:7.0f}{statistics.median(walls) * 1000:9.0f}")
    return statistics.median(cpus)


def drawn_in(page: Page, route: str, selector: str) -> float:
    seconds: float = page.evaluate(DRAWN, [route, selector])
    # A replay that the page has asked for must not count against the next one.
    page.wait_for_selector("main [aria-busy]", state="detached")
    return seconds


def in_browser(url: str, routes: dict[str, str]) -> None:
    if (chromium := shutil.which("chromium") or shutil.which("chromium-headless-shell")) is None:
        print("Chromium is not on the PATH, so no page is drawn.")
        return
    from playwright.sync_api import sync_playwright

    print("\nFrom the click until the page is laid out, in Chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(f"{url}#/nowhere")
        page.wait_for_selector(".empty")
        turns = [[drawn_in(page, *pair) for pair in routes.items()] for _ in range(REPEATS)]
    for route, seconds in zip(routes, zip(*turns, strict=True), strict=True):
        print(f"{route[:44]:45}{statistics.median(seconds) * 1000:9.0f}")


def measure(client: httpx.Client, made: list[Incident]) -> bool:
    pages = {
        "names for the filters": "overview",
        "newest incidents": "incidents",
        "last page": f"incidents?before={made[20].id}",
        "by camera, goal and label": "incidents?camera=camera_3&goal=parcel&label=dog",
        "a filter that matches nothing": "incidents?goal=none",
        "false alarms": "incidents?mark=false_alarm",
        "not marked": "incidents?mark=none",
        "one incident": f"incidents/{made[-2].id}",
        "funnel, all time": "funnel/stages",
        "cameras": "cameras",
        "timeline of 10 minutes": "timeline?camera=yard",
    }
    print(f"{'':38}{'CPU ms':>7}{'wall ms':>9}")
    slowest = max(timed(client, name, path) for name, path in pages.items())
    first = client.get("api/timeline?camera=yard").json()["timeline"]["since"]
    print("\nThese replay the trace, so they follow its length and not the incidents")
    timed(client, "why an incident fired", f"incidents/{made[-1].id}/why")
    timed(
        client, "the timeline's boxes, for 10 minutes", f"timeline/boxes?camera=yard&first={first}&span=600"
    )
    drawn = {"zones": {"porch": [[0.3, 0.5], *PORCH[1:]]}, "lines": {}}
    timed(client, "a moved zone, tried on 15 minutes", "drawing/trial?camera=yard", drawn)
    routes = {"/incidents": ".incident", "/funnel": ".funnel", f"/incidents/{made[-2].id}": ".facts"}
    # The second waits for the why as well, and so for a replay.
    timelines = {"/timeline?camera=yard": ".chart", "/timeline?camera=yard&span=600": ".why .explanation"}
    in_browser(str(client.base_url), routes | {"/cameras": ".cameras h2"} | timelines)
    return slowest < TARGET


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, listen("127.0.0.1", 0) as listener:
        made = fill(State(Path(folder)))
        with (
            open_viewed_state(Path(folder)) as viewed,
            httpx.Client(base_url=url_of(listener), trust_env=False) as client,
        ):
            server = make_server(viewed, Access())
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                return 0 if measure(client, made) else 1
            finally:
                server.should_exit = True
                thread.join()


if __name__ == "__main__":
    sys.exit(main())
