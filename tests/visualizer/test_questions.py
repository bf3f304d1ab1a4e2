from playwright.sync_api import expect

from tests.judge.fake import FakeJudge
from tests.judge.scheduling.scenes import config, opened, watched, write_video

QUESTION = "Is the <b>gate</b> open?"


def test_a_question_is_answered_in_the_browser_and_fires(tmp_path, serve, visit):
    goals = {"open": {"when": "ask", "question": QUESTION, "zone": "gate"}}
    with FakeJudge("unknown") as fake:
        settings = config(fake, goals, write_video(tmp_path / "gate.avi", opened((0, 9)), 2))
        assert not watched(settings, tmp_path)
    client = serve(tmp_path)
    (question,) = client.get("api/questions").json()["questions"]
    assert client.put(f"api/questions/{question['id']}/answer", json={"answer": "unknown"}).status_code == 400
    assert client.put("api/questions/q_0/answer", json={"answer": "no"}).status_code == 400

    page = visit(client, "questions")
    expect(page.get_by_role("heading", name=QUESTION)).to_be_visible()
    expect(page.locator(".question img:visible")).to_have_count(1)
    expect(page.get_by_text("No answer from the judge: unsure.")).to_be_visible()
    for name in ("No", "Yes"):
        button = page.get_by_role("button", name=name, exact=True)
        button.click()
        expect(button).to_have_attribute("aria-pressed", "true")

    assert [incident.goal for incident in watched(settings, tmp_path)] == ["open"]
    expect(page.get_by_text("The watch has taken the answer.")).to_be_visible()
    expect(button).to_be_disabled()
    page.reload()
    expect(page.get_by_role("heading", name="No open questions")).to_be_visible()
