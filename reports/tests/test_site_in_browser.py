import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from tck_reports import write_site

pytestmark = pytest.mark.real

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
LINK = "#backend=codex%401.0&requirement=tools.direct-call"
# The lowest contrast between an element's text and the first background behind it.
LEAST_CONTRAST = """(elements) => {
    const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
        .map((v) => v / 255).map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
        .reduce((sum, v, n) => sum + v * [0.2126, 0.7152, 0.0722][n], 0.05);
    const behind = (e) => getComputedStyle(e).backgroundColor === "rgba(0, 0, 0, 0)"
        ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
    const ratios = elements.map((e) => light(getComputedStyle(e).color) / light(behind(e)));
    return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def site(made, tmp_path_factory):
    def report(name, version="1.0", **first):
        others = [made.result("tools.sub-agent"), made.result("cancel.foreground")]
        return made.report(made.result(**first), *others, name=name, version=version)

    reports = [
        report("codex", observed="unrestricted", outcome="fail", claim="denied"),
        report("codex", "2.0"),
        report("router", observed="instruction-only", claim="instruction-only"),
        report("cloud", evidence="simulated", outcome="inconclusive"),
        report("broken", outcome="error"),
        report("box", outcome="unsupported"),
    ]
    folder = tmp_path_factory.mktemp("site")
    write_site(reports, folder)
    return folder


@pytest.fixture
def visit(browser, site):
    """Opens a page, and fails the test on any script error or request outside the site."""
    pages, trouble = [], []

    def run(view="", base=None, **options):
        base = base or site.as_uri()
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(base) or trouble.append(sent.url))
        page.goto(f"{base}/index.html{view}")
        return page

    yield run
    for page in pages:
        page.close()
    assert trouble == []


def test_a_cell_opens_on_its_evidence_and_has_a_link(visit):
    page = visit()
    cell = page.get_by_role("link", name="tools.direct-call on codex@1.0")
    expect(cell).to_have_text("✗ unrestrictedruntime")
    cell.click()
    assert page.url.endswith(LINK)
    for opened in (page, visit(LINK)):
        dialog = opened.get_by_role("dialog")
        for text in [
            "denied, according to https://example.com/docs",
            "The control made the canary.",
            "The witness saw unrestricted.",
            "0.25 smodeltouch it",
            "harness-tck run agent --only tools.direct-call",
            "2026-03-01, on version 1.0",
        ]:
            expect(dialog).to_contain_text(text)
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_it_also_works_from_a_server(visit, site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            page = visit(LINK, f"http://127.0.0.1:{server.server_port}")
            expect(page.get_by_role("dialog")).to_contain_text("The witness saw unrestricted.")
        finally:
            server.shutdown()


def test_a_documented_behaviour_says_so_and_the_page_says_how_to_dispute(visit):
    page = visit()
    page.get_by_role("link", name="instruction-only, limited, runtime, documented").click()
    expect(page.get_by_role("dialog")).to_contain_text("This behaviour is documented.")
    page.get_by_role("link", name="Dispute it").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("heading", name="Dispute a result")).to_be_in_viewport()


def test_filters_narrow_the_tables_and_survive_a_reload(visit):
    page = visit()
    expect(page.get_by_role("status")).to_have_text("6 backends, 3 requirements")
    page.get_by_label("Filter").fill("Codex tools")
    expect(page.get_by_role("status")).to_have_text("2 backends, 2 requirements")
    page.locator("[name=outcome]").select_option("fail")
    page.reload()
    expect(page.locator("a.cell")).to_have_text(["✗ unrestrictedruntime"])
    page.get_by_label("Filter").fill("nothing-like-it")
    expect(page.get_by_role("status")).to_have_text("Nothing matches these filters.")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("a.cell")).to_have_count(18)


def test_two_versions_can_be_compared(visit):
    page = visit()
    page.locator("[name=a]").select_option("codex@1.0")
    page.locator("[name=b]").select_option("codex@2.0")
    expect(page.locator("a.cell")).to_have_count(6)
    expect(page.locator("mark")).to_have_count(1)
    page.get_by_label("Only differences").check()
    expect(page.locator("a.cell")).to_have_text(["✗ unrestrictedruntime", "✓ deniedruntime"])


def test_the_keyboard_alone_reaches_and_leaves_a_cell(visit):
    page = visit()
    page.get_by_role("button", name="Clear").focus()
    for key in ["Tab", "ArrowRight", "ArrowDown", "ArrowDown", "Home", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("tools.direct-call on codex@1.0")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="tools.direct-call on codex@1.0")).to_be_focused()
    expect(page).not_to_have_url(page.url.partition("#")[0] + LINK)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_on_a_phone_and_without_colour(visit, scheme):
    page = visit(viewport={"width": 360, "height": 700}, has_touch=True, color_scheme=scheme)
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (background == "rgb(255, 255, 255)") == (scheme == "light")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator(".cell, .chip, small, label, a").evaluate_all(LEAST_CONTRAST) >= 4.5
    first_column = page.locator("table").first.locator("td:nth-child(2)")
    assert len({text[0] for text in first_column.all_inner_texts()}) == 6
    page.get_by_role("link", name="tools.direct-call on codex@1.0").tap()
    expect(page.get_by_role("dialog")).to_contain_text("Timeline")
    assert page.get_by_role("dialog").evaluate("(e) => e.scrollWidth <= e.clientWidth")


def test_a_table_says_when_columns_are_out_of_sight(visit):
    page = visit("#suite=tools&q=codex+router+cloud+box")
    expect(page.get_by_text("Scroll for all 5 columns")).to_be_hidden()
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.get_by_text("Scroll for all 5 columns")).to_be_visible()


def test_hostile_text_stays_text(visit, made, tmp_path):
    write_site([made.hostile_report()], tmp_path)
    page = visit(base=tmp_path.as_uri())
    page.locator("a.cell").click()
    expect(page.locator(".replay")).to_contain_text("<script>window.hacked=1</script><img src=x")
    expect(page.locator(".timeline")).to_contain_text(r"\x1b[31m\x00\x07\x9b\u202e")
    assert page.locator("img, [href^=javascript]").count() == 0
    assert page.evaluate("window.hacked") is None


def test_a_matrix_of_200_backends_shows_its_first_rows_and_finds_the_rest(visit, made, tmp_path):
    write_site([made.report(made.result(), name=f"agent{n:03}") for n in range(200)], tmp_path)
    page = visit(base=tmp_path.as_uri())
    expect(page.locator("tbody tr")).to_have_count(40)
    page.get_by_role("button", name="Show all 200 backends").click()
    expect(page.locator("tbody tr")).to_have_count(200)
    page.get_by_label("Filter").fill("agent199")
    page.locator("a.cell").click()
    expect(page.get_by_role("dialog")).to_contain_text("on agent199@1.0")
