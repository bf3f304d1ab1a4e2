import json
import time
from urllib.parse import parse_qs, quote

from msgspec import to_builtins
from playwright.sync_api import expect

from percept.memory.aliases import add_alias
from percept.memory.entity_assertions import stored_assertions
from percept.memory.memory import Memory
from percept.memory.search.read_log import Caller, reads_since
from percept.store.previews import Previews
from percept.store.state import State
from tests.memory.support import DAY, Clock, claim
from tests.runtime.piped import Piped, write_config
from tests.support import actor, funnel_of, json_lines, observations, percept, write_watch

MARKUP = '<img src=x onerror="alert(1)"> & "more'
STRANGE_CAR = {"strange_car": {"when": "enters", "zone": "middle", "label": "car", "unless": "ours"}}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def memory_of(state, **options):
    return Memory(State.at(state), **options)


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def watched(folder, actors, *options):
    config = write_watch(folder, actors, 30)
    return json_lines(percept("watch", config, "--state", folder / "state", "--json", *options))


def test_a_search_leads_to_the_picture_the_entity_and_its_incident(demo, serve, visit):
    page = visit(serve(demo), "memory")
    search(page, "car_arrived")
    hit = page.locator(".fact").first
    expect(hit.locator(".statement")).to_have_text("object-2 set off car_arrived")
    hit.get_by_role("button", name="Picture").first.click()
    expect(hit.locator(".panel img")).to_be_visible()
    hit.get_by_role("button", name="sure").click()
    expect(hit.locator(".panel tr").first).to_be_visible()
    hit.get_by_role("link", name="object-2").click()
    expect(page.get_by_role("heading", name="object-2")).to_be_visible()
    expect(page.locator(".incident img:visible").first).to_be_visible()
    page.locator(".incident h2 a").first.click()
    expect(page.get_by_role("link", name="History of object-2")).to_be_visible()
    with memory_of(demo) as memory:
        assert [read.caller for read in reads_since(memory)] == [Caller.VISUALIZER] * 4


def test_nothing_is_said_only_with_its_coverage(yard, serve, visit):
    page = visit(serve(yard.state), "memory")
    search(page, "zebra")
    expect(page.get_by_role("heading", name="Nothing matches")).to_be_visible()
    expect(page.locator(".coverage")).to_contain_text("of that time")
    search(page, "Did anything come in the porch of the zebra's dreams?")
    expect(page.get_by_role("link", name="Did anyone come to the porch today?")).to_be_visible()
    search(page, "Did a dog come today?")
    expect(page.locator(".answer")).to_contain_text("never reported any dog")
    expect(page.locator(".reading")).to_have_text("Read as: whether a dog came today")
    expect(page.locator(".answer")).to_contain_text("watched", ignore_case=True)
    expect(page.locator(".coverage")).to_be_visible()


def test_a_trace_is_questioned_as_its_state_is_and_a_citation_opens_the_moment(
    nepal_yard, serve, visit, tmp_path
):
    question = "When did something last leave the porch?"
    clients = serve(nepal_yard.state), serve(tmp_path / "none", tmp_path / "run.trace")
    stored, traced = (
        each.get("api/memory/search", params={"q": question}).json()["answer"] for each in clients
    )
    assert stored["text"] == traced["text"] and stored["text"].startswith("At 00:00")
    (fact,) = traced["facts"]
    assert fact["moment"] == fact["until"] != fact["since"]
    page = visit(clients[1], "memory")
    search(page, question)
    assert parse_qs(page.get_by_role("link", name="See ").get_attribute("href"))["at"] == [fact["moment"]]


def test_the_filters_narrow_a_search(yard, serve):
    client = serve(yard.state)

    def found(**filters):
        return client.get("api/memory/search", params={"q": "visited", **filters}).json()

    assert len(found()["hits"]) == len(found(camera=yard.camera)["hits"]) == 6
    assert [hit["object"] for hit in found(zone="porch")["hits"]] == ["porch"] * 3
    earlier = found(until="2020-01-01T00:00:00Z")
    assert (earlier["hits"], earlier["coverage"]["watched"]) == ([], 0)


def test_an_assertion_from_an_incident_is_text_and_can_be_retracted(yard, serve, visit):
    subject = yard.incidents[0].subject
    with memory_of(yard.state) as memory:
        add_alias(memory, MARKUP, subject, "sam")
    page = visit(serve(yard.state), f"incidents/{yard.incidents[0].id}")
    page.get_by_text("Say something else").click()
    page.get_by_label("Attribute").fill("<b>")
    page.get_by_label("Value").fill(MARKUP)
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("can't be a predicate")
    page.get_by_label("Attribute").fill("owner")
    button(page, "Save").click()
    expect(page.locator(".assertion strong")).to_have_text(f"{subject} owner {MARKUP}")
    expect(page.locator(".assertion")).to_contain_text("silences nothing")

    page.goto(f"{page.url.split('#')[0]}#/memory/entity/{quote(MARKUP, safe='')}")
    expect(page.get_by_role("heading", name=subject)).to_be_visible()
    expect(page.locator("section", has_text="Also called")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Take back").click()
    expect(page.locator(".fact", has_text="owner")).to_contain_text("Retracted")
    expect(page.locator(".assertion")).to_have_count(0)


def test_this_car_is_ours_reaches_the_running_watch(tmp_path, serve, visit):
    """Two cars wait outside the zone and then drive in. Both are claimed, and one claim is taken back."""
    write_config(tmp_path, STRANGE_CAR)
    cars = [actor((0, 0.1), (600, 0.1), (604, 0.5), (700, 0.5), label="car", y=y) for y in (0.3, 0.8)]
    previews, seconds = Previews(State.at(tmp_path / "state")), iter(range(600))

    def feed_until(is_there):
        while not is_there():
            watch.feed(cars, second := next(seconds), second + 1)
            page.wait_for_timeout(100)

    def until_applied(label):
        """A label shows in the preview, and the watch takes it up no sooner than earlier assertions."""
        client.post("api/memory/told", json={"name": "car-2", "attribute": "label", "value": label})
        feed_until(lambda: label in [each.label for each in previews.latest("cam").entities])

    with Piped(tmp_path) as watch:
        client = serve(tmp_path / "state")
        page = visit(client, "cameras")
        feed_until(button(page, "car-2").count)
        for name in "car-1", "car-2":
            page.keyboard.press("Escape")
            button(page, name).click()
            page.get_by_role("button", name="is ours").click()
            expect(page.locator(".assertion")).to_contain_text("Silences strange_car")
        until_applied("van")
        button(page, "Take back: car-2 is ours").click()
        expect(button(page, "Take back: car-2 is ours")).to_have_count(0)
        until_applied("car")
        watch.feed(cars, next(seconds), 620)
        assert [incident["subject"] for incident in watch.finish()] == ["car-2"]
    assert funnel_of(tmp_path / "state")["strange_car"]["refusals"] == {"silenced": 1}


def test_an_assertion_about_an_appearance_is_shown_on_its_entities(tmp_path, serve, visit):
    config = write_watch(tmp_path, [], 0, STRANGE_CAR)
    cars = [actor((t, 0.1), (t + 9, 0.9), label="car", embedding=(1.0, 0.0)) for t in (0, 60)]
    lines = [{"t": look.t, "detections": to_builtins(look.detections)} for look in observations(cars, 80)]
    (tmp_path / "boxes.jsonl").write_text("\n".join(map(json.dumps, lines)))
    first, second = json_lines(percept("watch", config, "--state", tmp_path / "state", "--json"))
    client = serve(tmp_path / "state")
    page = visit(client, f"incidents/{first['id']}")
    page.get_by_label("and all that look like it").check()
    button(page, "This car is ours").click()
    expect(page.locator(".assertion strong")).to_have_text("look-1 is ours")
    page = visit(client, f"incidents/{second['id']}")
    expect(page.locator(".assertion")).to_contain_text("Silences strange_car")
    page.get_by_role("link", name="look-1").click()
    expect(page.locator(".chip")).to_have_text(["car-2", "car-1"])


def test_claiming_an_appearance_again_covers_it_in_other_light(tmp_path, serve, visit):
    config = write_watch(tmp_path, [], 0, STRANGE_CAR)
    lights = {0: (1.0, 0.0), 60: (0.93, 0.37)}
    cars = [actor((t, 0.1), (t + 9, 0.9), label="car", embedding=light) for t, light in lights.items()]
    lines = [{"t": look.t, "detections": to_builtins(look.detections)} for look in observations(cars, 80)]
    (tmp_path / "boxes.jsonl").write_text("\n".join(map(json.dumps, lines)))
    incidents = json_lines(percept("watch", config, "--state", tmp_path / "state", "--json"))
    client = serve(tmp_path / "state")
    for incident, floor in zip(incidents, (None, 0.9), strict=True):
        page = visit(client, f"incidents/{incident['id']}")
        page.get_by_label("when it comes back").check()
        expect(page.get_by_text("too little like it")).to_have_count(1 if floor else 0)
        button(page, "This car is ours").click()
        expect(page.locator(".assertion")).to_contain_text("Silences strange_car")
        with memory_of(tmp_path / "state") as memory:
            ((said,),) = stored_assertions(memory).values()
        assert (said.subject, said.floor) == ("look-1", floor)


def test_an_assertion_never_lands_on_a_namesake_of_another_recording(tmp_path, serve):
    (old,) = watched(tmp_path, [actor((0, 0.1), (9, 0.9), label="car")], "--start", "2026-03-01T08:00:00Z")
    (new,) = watched(tmp_path, [actor((0, 0.9), (9, 0.1), label="car")], "--start", "2026-03-02T08:00:00Z")
    client = serve(tmp_path / "state")
    for incident, status in (old, 400), (new, 200):
        named = {"name": "car-1", "camera": "cam", "incident": incident["id"]}
        entity = client.get("api/memory/entity", params=named).json()
        assert [each["id"] for each in entity["incidents"]] == [incident["id"]]
        assert len(entity["namesakes"]) == 1
        assert client.post("api/memory/told", json=named | {"attribute": "ours"}).status_code == status


def test_the_worklist_is_worked_off(tmp_path, serve, visit):
    with memory_of(tmp_path, clock=Clock(time.time() - 30 * DAY)) as memory:
        claim(memory, "ladder at shed"), claim(memory, f"bike at {MARKUP}")
    with memory_of(tmp_path) as memory:
        for thing in "van", "key":
            claim(memory, f"{thing} at garage", "sam"), claim(memory, f"{thing} at street")
    page = visit(serve(tmp_path), "memory/beliefs")
    expect(page.locator(".conflict")).to_have_count(2)
    page.locator(".conflict .fact", has_text="van at street").get_by_role("button", name="Keep").click()
    expect(page.locator(".conflict")).to_have_count(1)
    button(page, "Both are true").click()
    expect(page.locator(".conflict")).to_have_count(0)
    for text, name in ("ladder", "Still true"), (MARKUP, "Retract"):
        page.locator(".fact", has_text=text).get_by_role("button", name=name).click()
        expect(page.locator(".fact", has_text=text)).to_have_count(0)
    expect(page.get_by_role("row", name="camera:yard")).to_be_visible()
    with memory_of(tmp_path) as memory:
        standing = sorted(fact.statement for fact in memory.facts())
        assert standing == ["key at garage", "key at street", "ladder at shed", "van at street"]
        assert memory.facts("van", past=True)[0].status == "contradicted"
        assert reads_since(memory) == []


def test_a_trace_can_be_searched_and_not_changed(tmp_path, serve, visit):
    (incident,) = watched(tmp_path, [actor((0, 0.1), (9, 0.9))], "--record", tmp_path / "night.trace")
    client = serve(tmp_path / "other", tmp_path / "night.trace")
    page = visit(client, "memory?q=person")
    button(page, "Picture").first.click()
    expect(page.locator(".panel .caption strong")).to_have_text("denied")
    page.get_by_role("link", name="Incident", exact=True).first.click()
    expect(page.get_by_text("This is a trace")).to_be_visible()
    told = client.post("api/memory/told", json={"name": incident["subject"], "attribute": "ours"})
    assert told.status_code == 409
    assert not State.at(tmp_path / "other").memory.exists()


def test_reading_leaves_a_state_without_a_memory(tmp_path, serve):
    client = serve(tmp_path / "state")
    for route in "search?q=van", "search?q=Who came?", "entity?name=van", "told?name=van", "beliefs":
        assert client.get(f"api/memory/{route}").status_code == 200
    assert not (tmp_path / "state").exists()


def test_bad_requests_change_nothing(tmp_path, serve):
    with memory_of(tmp_path) as memory:
        fact = claim(memory, "van at drive").id
    client, retract = serve(tmp_path), f"api/memory/facts/{fact}/retract"
    assert client.post(retract, data={"a": "form"}).status_code == 415
    assert client.post(retract, json={}, headers={"Origin": "http://other.example"}).status_code == 403
    assert client.put(f"api/memory/conflicts/{fact}", json={"relation": "compatible"}).status_code == 409
    for body in {"name": " "}, {"attribute": ""}, {"alike": True}, {"value": "x" * 5000}, {"name": 3}:
        assert (
            client.post("api/memory/told", json={"name": "van", "attribute": "has"} | body).status_code == 400
        )
    for text in '"van', "van OR (", "a\0b", "*", "?", " ":
        assert client.get("api/memory/search", params={"q": text}).status_code in (200, 400)
    with memory_of(tmp_path) as memory:
        assert [each.id for each in memory.facts(past=True)] == [each.id for each in memory.facts()] == [fact]
