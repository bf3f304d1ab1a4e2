"""The shopkeeper's page, on scripted detections and with a real Apprise."""

import csv
import json
from contextlib import closing

from tests.delivery.conftest import Inbox
from tests.howto.page import Page
from tests.support import actor, as_line, observations


def customer(t, stays=20, x=0.5):
    return actor((t, 0.1), (t + 8, x), (t + 8 + stays, x), (t + 16 + stays, 0.1))


def queue(t):
    return [customer(t + 6 * place, stays=70, x=x) for place, x in enumerate((0.9, 0.78, 0.66))]


def write(path, people, until):
    path.write_text("".join(map(as_line, observations(people, until, fps=2))))


def test_the_shopkeeper_gets_counts_and_hears_only_of_the_queue(tmp_path):
    # From 08:30 to 09:10. The first queue is before opening, and the last customer is still inside.
    last = actor((2380, 0.1), (2388, 0.5), (2400, 0.5))
    write(tmp_path / "friday.jsonl", [*queue(600), *queue(2000), last], 2400)
    write(tmp_path / "camera.jsonl", [customer(5), customer(60)], 120)
    with closing(Inbox()) as phone, Page("howto-shop.md", tmp_path) as page:
        phone.answer = lambda _: 200
        page.swaps = {
            "rtsp://admin:${SHOP_PASSWORD}@camera.example/stream": "camera.jsonl",
            "ntfy://example-topic": phone.url.replace("http://", "json://"),
            "friday.mp4": "friday.jsonl",
        }
        (tmp_path / "shop.yaml").write_text(page.block("yaml"))
        page.run("--source")
        assert page.run("counts").stdout == page.block("text")
        page.run("doctor")

        # A recording stands in for the camera, so it is told the time: a minute before ten on a Sunday.
        page.swaps["watch shop.yaml"] = "watch shop.yaml --start 2026-10-25T09:59+01:00"
        page.run("watch")
        assert page.run("mode staff").stdout.startswith("The mode is staff")
        assert "closed from" in page.run("mode closed").stdout
        assert "after" in page.run("summary").stdout
        page.run("last week")
        page.run("--csv")
        assert page.run("--by day").stdout.splitlines()[1].split()[:5] == ["2026-10-25", "1", "2", "2", "0"]

    titles = [json.loads(request.body)["title"] for request in phone.requests]
    assert titles == ["3 people have been at the till for 30 seconds", "Someone is in the shop after hours"]
    assert list(csv.reader((tmp_path / "door.csv").read_text().splitlines())) == [
        ["hour", "offset", "in", "out", "watched"],
        ["2026-10-25 09:00", "UTC+01:00", "1", "1", "0.017"],
        ["2026-10-25 10:00", "UTC+01:00", "1", "1", "0.017"],
    ]
