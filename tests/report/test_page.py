"""The report's page, in a real browser."""

import shutil

import pandas as pd
import pytest

MARKUP = '"><img src=x onerror=alert(1)></title></style><script>alert(2)</script>{{7*7}}'


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


def test_page_loads_nothing_escapes_text_and_fits_the_viewport(run_cli, tmp_path, page):
    posts = {
        "text": [f"awful {MARKUP}", f"I love it #{'long' * 200} @sam", "at 3", None] * 25,
        "date": pd.date_range("2024-03-01", periods=100, freq="5h"),
        MARKUP: [MARKUP, "\u202eb", "", "c"] * 25,
        "truth": ["negative", "positive", "neutral", None] * 25,
    }
    pd.DataFrame(posts).to_csv("a.csv", index=False)
    flags = ["--by", MARKUP, "--title", MARKUP, "--track", f"{MARKUP},love", "--labels", "truth"]
    assert run_cli("report", "a.csv", "-o", "r.html", *flags)[0] == 0

    events = []
    for name in "request", "console", "pageerror", "dialog":
        page.on(name, lambda event: events.append(getattr(event, "url", event)))
    page.goto((tmp_path / "r.html").as_uri())
    assert events == [page.url]
    assert page.locator("script, img, iframe, a").count() == 0
    assert page.title() == f"Sentiment: {MARKUP}"
    page_text = page.inner_text("main")
    for text in f"By {MARKUP}", "Corrected by your labels", "@sam":
        assert text in page_text
    # Text repair removes the <img> tag from the post.
    assert "</style><script>alert(2)</script>{{7*7}}" in page.inner_text(".post")
    for width in 1200, 360:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator(".chart.tall svg").bounding_box()["width"] > width / 2
