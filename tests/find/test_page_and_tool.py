import cv2
from filelock import FileLock
from playwright.sync_api import expect

from tests.find.site import picture_of
from tests.mcp.test_server import connected

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def expect_first(page, incident):
    expect(page.locator(".match h2 a").first).to_have_attribute("href", f"#/incidents/{incident.id}")


def test_from_words_to_more_like_this_and_an_image(site, serve, visit, tmp_path):
    page = visit(serve(site.folder), "find", **PHONE)
    page.get_by_label("Camera").select_option("<b>Yard")
    page.get_by_label("Description").fill("a red ball")
    page.keyboard.press("Enter")
    expect(page.locator(".match")).to_have_count(2)
    expect_first(page, site.ball_again)
    expect(page.locator(".match img").first).to_have_js_property("naturalHeight", 224)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("link", name="More like this").last.click()
    expect_first(page, site.box)

    page.locator(".match h2 a").first.click()
    expect(page.get_by_text("Why it fired")).to_be_visible()
    page.get_by_role("link", name="More like this").click()
    expect_first(page, site.box_again)

    cv2.imwrite(
        str(tmp_path / "two.png"), cv2.hconcat([picture_of(each)[40:160, 90:200] for each in ("box", "tree")])
    )
    page.locator("input[type=file]").set_input_files(tmp_path / "two.png")
    page.locator(".picker").drag_to(
        page.locator(".picker"), source_position={"x": 112, "y": 2}, target_position={"x": 218, "y": 118}
    )
    expect_first(page, site.tree)
    page.locator("input[type=file]").set_input_files(__file__)
    expect(page.get_by_role("alert")).to_contain_text("not an image")


def test_the_page_shows_progress_until_the_index_is_ready(unindexed, serve, visit):
    unindexed.state.search.mkdir()
    with FileLock(unindexed.state.search / "looks.lock"):
        page = visit(serve(unindexed.folder), f"find?like={unindexed.ball.id}")
        expect(page.get_by_text("Another search is indexing pictures: 0 of 5")).to_be_visible()
    expect_first(page, unindexed.ball_again)
    expect(page.locator("progress")).to_have_count(0)


def test_the_routes_need_the_token_and_explain_a_wrong_call(site, serve):
    client, signed = serve(site.folder, token="secret"), {"headers": {"Authorization": "Bearer secret"}}
    assert client.get("api/find", params={"like": site.ball.id}).status_code == 401
    assert client.post("api/find", json={"image": ""}).status_code == 401
    for answer, cause in (
        (client.get("api/find", **signed), "either"),
        (client.get("api/find", params={"like": __file__}, **signed), "no incident"),
        (client.post("api/find", json={"image": "AAAA"}, **signed), "no image"),
    ):
        assert answer.status_code == 400 and cause in answer.json()["error"]


def test_an_agent_gets_ids_and_no_pixels(site):
    with connected(site.folder) as agent:
        found = agent("find", like=site.ball.id, limit=1)
        (match,) = found["matches"]
        assert match["id"] == site.ball_again.id and "suggestions" in found["note"] and "box" not in match
        assert agent("evidence", handle=match["picture"])["failure"] == "denied"
        assert "no incident" in agent.refused("find", like=__file__)
