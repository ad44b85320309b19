"""The page, in a real browser."""

import re

import pytest

from .browser import chromium
from .simulation import Play, fleet, waited

pytestmark = pytest.mark.slow

MARKUP = "</script><!--<img src=x onerror=alert(1)> &amp; $data"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    yield lambda play, **settings: browser.open(play.save(tmp_path / "run.html"), **settings)
    assert browser.seen("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening") == []
    assert [each["request"]["url"][-8:] for each in browser.seen("Network.requestWillBeSent")] == ["run.html"]


def details(page):
    return "\n".join(page.texts("#details > *"))


def test_dead_time_is_drawn_to_scale_and_a_click_gives_the_reasons(show):
    result = waited("db:5432", (0, "connection refused"), (20, "it accepts logins"))
    play = Play().run("Start", "service", {}, 0, 10).run("Nap", "pause", {"seconds": 50}, 10, 60, line=7)
    page = show(play.run("Database", "readyhook.deploy.wait", {}, 70, 100, line=12, result=result))
    assert page.texts("h1") == ["Timeline: 100.0 s, of which 50.0 s (50%) was dead time"]
    track, pause = page.box(".host .track"), page.box(".host .pauses")
    shares = (pause["x"] - track["x"]) / track["width"], pause["width"] / track["width"]
    assert shares == pytest.approx((0.1, 0.5), abs=0.002)
    page.click(".host .waits")
    assert re.match(r"Database\n/srv/site.yml:12 .* 20.0 s waiting\n.*\n +0.0 s  connection refused\n", details(page))


def test_names_and_reasons_stay_text(show):
    result = waited(MARKUP, (0, MARKUP), (1, MARKUP))
    page = show(Play(MARKUP).run(MARKUP, "readyhook.deploy.wait", {}, 0, 2, host=MARKUP, result=result))
    page.click(".host .waits")
    assert page.texts(".host .name, .label:not(.tick), td button, #details h2") == [MARKUP] * 4
    assert f"0.0 s  {MARKUP}" in details(page)
    assert page.texts("img") == []


def test_a_playbook_that_ran_nothing(show):
    page = show(Play())
    page.press("Tab", "Tab", "Tab", "ArrowRight", "+")
    assert (page.texts("h1"), page.texts(".host")) == (["Timeline: 0.0 s, with no dead time"], [])


def test_the_keyboard_reaches_every_task_of_a_fleet(show):
    page = show(fleet(50, 500))
    assert page.texts(".host .name") == [f"node{number}" for number in range(1, 51)]
    # A pause runs on one host, and is drawn across all.
    assert page.value("document.querySelectorAll('.host .work').length") == 50 * 495 + 5
    assert page.box(".bands > *")["height"] == page.box("#lanes")["height"]
    page.press("Tab", "Tab", "Tab", "ArrowRight", "n")
    assert re.match("Task 20\n.* on node1 .* 30.0 s in a fixed pause .* every host", details(page))
    page.press("n", "n", "ArrowDown", "ArrowDown")
    assert re.match("(?s)Task 80\n.* on node3 .*HTTP 503", details(page))
    narrow = page.box(".cursor")["width"]
    page.press("+", "+")
    assert page.box(".cursor")["width"] == pytest.approx(4 * narrow, rel=0.02)
    page.press("End", "ArrowLeft")
    assert details(page).startswith("Task 498\n")
    assert page.box("#chart")["left"] < page.box(".cursor")["x"] < page.box("#chart")["right"]
    page.press("Tab", "Tab", "Enter")
    assert details(page).startswith(page.texts("td button")[0] + "\n")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_and_dead_time_stand_out_from_the_paper(show, scheme):
    page = show(fleet(1, 100), scheme=scheme)

    def luminance(selector, name):
        colour = page.value(f"getComputedStyle(document.querySelector({selector!r})).{name}")
        red, green, blue = (((int(part) / 255 + 0.055) / 1.055) ** 2.4 for part in re.findall(r"\d+", colour))
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    paper = luminance("body", "backgroundColor")
    assert (paper > 0.5) == (scheme == "light")
    for each in ("h1", "color"), ("#keys", "color"), ("td button", "color"), (".host .pauses", "backgroundColor"):
        assert max(paper, luminance(*each)) / min(paper, luminance(*each)) >= 4.5, each
