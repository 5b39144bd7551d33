"""The HTML page, in Chromium."""

import contextlib

import pytest

from tests.support.browser import chromium
from tests.support.busy_month import BusyMonth
from tests.support.harness import Repository
from tests.support.job_logs import failing
from tests.support.programs import clone, git
from tests.support.sandbox import Sandbox
from trunkwright.health import health

HOSTILE = "</td><script>document.title='x'</script><img src=x onerror=alert(1)>\"'&amp;"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("health")
    with Sandbox() as sandbox:
        repo = Repository(sandbox)
        BusyMonth(repo, commits=12, jobs=40)
        message = f"{HOSTILE}\n\nForced-by: a\nForce-Reason: {HOSTILE}\nTrunkwright-Format: 1\n"
        sha = repo.commit({"a": ""}, message=message)
        repo.set_check(sha, HOSTILE, "failure", failing(f"a.py::test_{HOSTILE}"))
        repo.hub.post_status(
            repo.token("maintainer"),
            repo.state,
            sha,
            "other",
            "failure",
            "no",
            "javascript:alert(1)",
        )
        with contextlib.chdir(clone(sandbox, folder / "clone")):
            health(repo.environment, format="html", output=folder / "health.html")
    return folder / "health.html"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser, file):
    """Afterwards, it checks that the page loaded nothing else and logged nothing."""
    pages, heard = [], []

    def open_it(path=file, **options):
        pages.append(page := browser.new_page(**options))
        page.on(
            "request",
            lambda request: request.url == path.as_uri() or heard.append(request.url),
        )
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: heard.append(what))
        page.goto(path.as_uri())
        return page

    yield open_it
    for page in pages:
        page.close()
    assert heard == []


def shown(page, selector):
    return page.locator(f"{selector}:visible").count()


def test_titles_reasons_and_names_stay_text(open_page):
    page = open_page()
    assert (
        page.title() == "Health of example/project"
        and page.locator("script").count() == 1
    )
    assert page.locator("img, a:not([href^=http], [href^='#'])").count() == 0
    for place in (
        "#grid tbody th",
        "[data-column=Why]",
        "[popover] li",
        "[popover] h3",
    ):
        assert HOSTILE in "".join(page.locator(place).all_text_contents())


def test_a_red_cell_opens_by_the_keyboard_and_links_to_the_log(open_page):
    page = open_page()
    page.locator("#test").fill("test_drive")
    for _ in range(5):
        page.keyboard.press("Tab")
        if page.locator("td.failed > button:focus").count():
            break
    page.keyboard.press("Enter")
    assert (
        "tests/test_paths.py::test_drive" in page.locator(":popover-open").inner_text()
    )
    page.keyboard.press("Tab")
    assert "/runs/" in page.locator(":focus").get_attribute("href")
    page.keyboard.press("Escape")
    assert page.locator(":popover-open").count() == 0


def test_the_filters_narrow_the_grid_and_the_tables(open_page):
    page = open_page()
    rows, columns = (shown(page, part) for part in ("#grid tbody tr", "#grid thead th"))
    page.locator("#job").fill("MACOS")
    assert (
        shown(page, "#grid thead th") == 1 + 12
        and shown(page, "#grid tbody tr") == rows
    )
    assert (
        shown(page, ".list [data-job]") == 0 < page.locator(".list [data-job]").count()
    )
    page.locator("#job").fill("")
    page.locator("#test").fill("test_drive")
    assert shown(page, "#grid td.passed") == 0 < shown(page, "#grid td.failed")
    assert f"of {rows} commits" in page.locator("#shown").inner_text()
    page.locator("#test").fill("")
    assert shown(page, "#grid thead th") == columns


def test_each_result_has_a_mark_of_its_own(open_page):
    page = open_page()
    marks = [
        page.locator(f"td.{kind}").first.inner_text()
        for kind in ("passed", "failed", "advisory", "skipped")
    ]
    assert all(marks) and len(set(marks)) == 4


def luminance(colour):
    parts = [int(part) / 255 for part in colour[4:-1].split(",")]
    linear = (
        p / 12.92 if p <= 0.04045 else ((p + 0.055) / 1.055) ** 2.4 for p in parts
    )
    return sum(
        weight * p for weight, p in zip((0.2126, 0.7152, 0.0722), linear, strict=True)
    )


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_colour_schemes_have_enough_contrast(open_page, scheme):
    page = open_page(color_scheme=scheme)
    for part in ("td.passed", "td.failed", "td.advisory", "body"):
        script = "e => [getComputedStyle(e).color, getComputedStyle(e).backgroundColor]"
        text, ground = map(luminance, page.locator(part).first.evaluate(script))
        assert (max(text, ground) + 0.05) / (min(text, ground) + 0.05) >= 4.5, part
    assert (ground < text) == (scheme == "dark")


def test_on_a_phone_only_the_grid_scrolls_sideways(open_page):
    page = open_page(viewport={"width": 360, "height": 700})
    overflow = "e => e.scrollWidth - e.clientWidth"
    assert (
        page.locator("html").evaluate(overflow)
        == 0
        < page.locator("#grid").evaluate(overflow)
    )


def test_an_empty_repository_has_a_page(open_page, tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet")
    monkeypatch.chdir(tmp_path)
    health({}, format="html", output=tmp_path / "health.html")
    page = open_page(tmp_path / "health.html")
    assert (
        "Nothing landed." in page.locator("main").inner_text()
        and shown(page, "input") == 0
    )
