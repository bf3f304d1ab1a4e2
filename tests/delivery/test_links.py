import pytest

from percept.common.errors import InputError
from percept.delivery.messages import by_camera, digest_of, with_links
from tests.delivery.rig import config_of, end_of, incident

FEED = "https://home.example/percept/#/incidents"


def deliver(rig, notify):
    rig.start(
        config_of(notify, attention={"per_minute": 1}, public_url="https://home.example/percept/#/cameras")
    )
    rig.fire(incident(0), end_of(incident(1, goal="camera_lost")), incident(2))
    rig.wait(60)


def test_webhooks_link_to_their_incidents(rig, inbox):
    deliver(rig, [{"webhook": f"http://127.0.0.1:{inbox.port}"}])
    fired, ended, digest = (body["data"] for body in inbox.bodies)
    assert (fired["url"], ended["url"], digest["url"]) == (f"{FEED}/inc_0", f"{FEED}/inc_1", FEED)
    assert digest["incidents"][0]["url"] == f"{FEED}/inc_2"


def test_apprise_texts_link_to_their_incidents(rig, inbox):
    inbox.answer = lambda _: 200
    deliver(rig, [{"apprise": f"json://127.0.0.1:{inbox.port}"}])
    fired, _, digest = (body["message"] for body in inbox.bodies)
    assert fired.endswith(f"\n{FEED}/inc_0")
    assert f"{FEED}/inc_2" in digest


def test_a_digest_keeps_its_links_when_split_for_mqtt():
    parts = [incident(n, camera=name).to_json() | {"held": "rate"} for n, name in enumerate("ab")]
    digest = with_links(digest_of(parts, [], [], parts[0]["at"]), "https://home.example/percept")
    part = by_camera(digest)["b"]
    assert (part.data["url"], part.data["incidents"][0]["url"]) == (FEED, f"{FEED}/inc_1")


@pytest.mark.parametrize("url", ["home.example", "ftp://home.example", "https://me:word@home.example"])
def test_a_bad_public_url_is_refused(url):
    with pytest.raises(InputError, match="public_url"):
        config_of([], public_url=url)
