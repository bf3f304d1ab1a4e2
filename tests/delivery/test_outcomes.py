from datetime import UTC

import msgspec
import pytest

from percept.delivery.outcomes import delivery_outcomes, in_brief
from percept.store.site import OutboxOrder, SiteDatabase
from tests.delivery.rig import HOUR, config_of, incident
from tests.support import actor, json_lines, percept, write_watch


def follow(rig, fired):
    return delivery_outcomes(rig.state, fired, UTC)


def statuses(rig, fired):
    return [(each.channel, each.status, each.reason) for each in follow(rig, fired)]


def test_a_held_incident_is_followed_into_its_digest_and_out(rig, inbox):
    rig.start(config_of([{"webhook": inbox.url, "name": "hook"}]))
    rig.arm(False)
    rig.fire(incident(0))
    (held,) = follow(rig, incident(0))
    assert (held.status, held.reason) == ("held", "disarmed") and "percept arm" in held.advice
    inbox.answer = lambda _: 503
    rig.arm(True)
    rig.wait(1)
    (failing,) = follow(rig, incident(0))
    assert failing.status == "retrying" and "Its digest has not reached hook" in failing.text
    assert "503" in failing.error
    inbox.answer = lambda _: 204
    rig.wait(60)
    assert in_brief(follow(rig, incident(0))) == (
        "It was sent to hook at 2026-03-01 12:01:01, in a digest, since it came while disarmed."
    )


@pytest.mark.parametrize(
    ("destination", "then"), [("good", ("good", "sent", None)), (None, ("bad", "discarded", None))]
)
def test_a_dead_letter_is_followed_through_what_is_done_with_it(rig, inboxes, destination, then):
    bad, good = inboxes(), inboxes()
    bad.answer = lambda _: 404
    rig.start(
        config_of(
            [{"webhook": good.url, "name": "good", "goals": "cat"}, {"webhook": bad.url, "name": "bad"}]
        )
    )
    rig.fire(incident(0))
    assert statuses(rig, incident(0)) == [("bad", "dead", "rejected"), ("good", "withheld", "not_covered")]
    assert follow(rig, incident(0))[0].advice.endswith("percept outbox --resend inc_0")
    SiteDatabase(rig.state).place([OutboxOrder("bad", "inc_0", rig.now, destination)])
    rig.wait(1)
    assert statuses(rig, incident(0))[0] == then


def test_a_message_behind_an_unreachable_one_has_its_channels_error(rig, inbox):
    inbox.close()
    rig.start(config_of([{"webhook": inbox.url, "name": "hook", "retry_for": "1h"}]))
    rig.fire(incident(0), incident(1))
    (behind,) = follow(rig, incident(1))
    assert (behind.status, behind.attempts) == ("retrying", 0) and "refused" in behind.error
    rig.wait(HOUR)
    assert statuses(rig, incident(1)) == [("hook", "dead", "exhausted")]


def test_a_spared_repeat_and_an_unrecorded_incident_say_so(rig, inbox):
    rig.start(config_of([{"webhook": inbox.url, "name": "hook", "once_a_visit": True}]))
    rig.fire(*(msgspec.structs.replace(incident(n), visit="visit_1") for n in (0, 1)))
    assert statuses(rig, incident(1)) == [("hook", "withheld", "told_of_visit")]
    assert (
        statuses(rig, incident(2)) == [(None, "unknown", None)] and in_brief(follow(rig, incident(2))) is None
    )


def test_why_says_that_there_was_no_channel_and_that_a_tally_is_only_counted(tmp_path):
    goals = {"came": "appears", "counted": {"when": "appears", "tally": True}}
    config = write_watch(tmp_path, [actor((0, 0.1), (8, 0.9))], until=10, goals=goals)
    came, _ = json_lines(percept("watch", config, "--state", tmp_path, "--json"))
    assert "Add one under 'notify'" in percept("why", came["id"], "--state", tmp_path).stdout
    (by_time,) = json_lines(percept("why", "counted", "0.5", "--state", tmp_path, "--json"))
    assert by_time["answer"].endswith("It is only counted.") and by_time["deliveries"][0]["reason"] == "tally"


def test_the_advice_for_a_held_incident_is_about_what_holds_it_now(rig, inbox):
    channels = [{"webhook": inbox.url, "name": name} for name in ("one", "two")]
    rig.start(config_of(channels, attention={"per_minute": 1}))
    rig.fire(incident(0), incident(1))
    rig.arm(False)
    rig.fire(incident(2))
    assert in_brief(follow(rig, incident(1))) == "It is held back, since it came over the rate."
    assert "percept arm" in follow(rig, incident(1))[0].advice
    rig.arm(True)
    advice = follow(rig, incident(2))[0].advice
    assert "percept arm" not in advice and "No watch is running" in advice
