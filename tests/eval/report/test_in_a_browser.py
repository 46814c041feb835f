import shutil
import subprocess

import pytest

from heartfuse.eval.report import TextTable
from heartfuse.eval.report import page as as_page
from support import skip_unless
from support.chat import chromium
from support.evaluating import heartfuse, read_csv

PRINTABLE_WIDTHS = {"A4": 688, "Letter": 710}
"""In CSS pixels, inside the page's margins."""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def opened(browser):
    """Opens a file in the one tab that all these tests share."""
    page = browser.new_page()
    page.loaded = []
    page.on("request", lambda request: page.loaded.append(request.url))

    def open_file(path, width=1200):
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(media="null")
        page.loaded.clear()
        page.goto(path.as_uri())
        return page

    return open_file


@pytest.fixture(scope="module", params=["run", "comparison"])
def report(request, run):
    if request.param == "run":
        return run.folder / "report.html"
    copies = [shutil.copytree(run.folder, run.folder.with_name(name)) for name in ("=a&b", "long_" * 14)]
    folder = run.folder.with_name("comparison")
    assert heartfuse("compare", run.folder, *copies, "--out", folder).exit_code == 0
    return folder / "report.html"


def hurt_patients(run):
    def is_right(row, system):
        return (float(row[system]) >= 0.3) == (row["outcome"] == "1")

    rows = read_csv(run.folder / "predictions.csv")
    return [row["patient"] for row in rows if is_right(row, "served") and not is_right(row, "fused")]


def test_the_page_stands_alone_and_names_and_a_models_words_stay_text(run, opened):
    page = opened(run.folder / "report.html")
    assert page.loaded == [page.url]
    assert page.title() == "panel with <b>a</b>, =b"
    assert page.locator("script, img, b").count() == 0
    assert " ".join(page.locator(".headline p, .finding p").all_inner_texts()) == run.summary["conclusion"]
    assert set(run.baselines) <= set(page.locator("tbody th").all_inner_texts())
    assert run.markup in page.locator("blockquote").first.text_content()
    assert min(page.eval_on_selector_all(".line, .band", "all => all.map(each => each.getBBox().width)")) > 50


def test_the_first_screen_leads_to_a_hurt_patient_to_their_open_transcript_and_back(run, opened):
    page = opened(run.folder / "report.html")
    link = page.get_by_role("link", name="Where fusion hurt or helped")
    assert is_on_screen(link)
    link.click()
    case = page.locator("details[open] article").first
    assert is_on_screen(case)
    heading = case.locator("h4").inner_text()
    case.get_by_role("link", name="Transcript").click()
    article = page.locator("article:has(:target)")
    assert article.locator("h4").inner_text() == heading
    assert is_on_screen(article.locator("dd").first)
    assert article.locator("dl").first.locator("dt").all_inner_texts() == ["system", "user", "assistant"]
    assert page.locator("script, img, b").count() == 0
    article.get_by_role("link", name="Back to").click()
    assert page.url.startswith((run.folder / "report.html").as_uri())
    assert page.locator(":target h4").inner_text() == heading


def is_on_screen(element):
    element.wait_for()
    return 0 <= element.bounding_box()["y"] < 900


def test_every_entry_of_the_contents_has_its_section(report, opened):
    page = opened(report)
    targets = page.eval_on_selector_all(".contents a", "all => all.map(each => each.hash.slice(1))")
    assert targets == page.eval_on_selector_all("section", "all => all.map(each => each.id)")
    assert len(set(targets)) == len(targets) > 3


def test_row_names_stay_in_view_on_a_phone(report, opened):
    page = opened(report, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    scrolled = page.eval_on_selector_all(".scrolls", "all => all.map(box => (box.scrollLeft = 9999, box.scrollLeft))")
    assert max(scrolled) > 100
    edges = """all => all.filter(cell => cell.closest(".scrolls").scrollLeft)
        .map(cell => cell.getBoundingClientRect()).map(box => [box.left, box.right])"""
    assert all(left >= 0 and right < 220 for left, right in page.eval_on_selector_all(".scrolls tbody th", edges))


def test_nothing_is_wider_than_the_narrower_paper(report, opened):
    page = opened(report, PRINTABLE_WIDTHS["A4"])
    page.emulate_media(media="print")
    edges = page.eval_on_selector_all("main *", "all => all.map(each => each.getBoundingClientRect().right)")
    assert max(edges) <= PRINTABLE_WIDTHS["A4"] + 0.5


def test_a_models_longest_word_does_not_push_a_table_off_the_paper(opened, tmp_path):
    flips = TextTable("Flipped calls", ["Patient", "First", "Reasoning"], [["1", "0.500", "x" * 200]])
    (tmp_path / "page.html").write_text(as_page("Title", "", flips), encoding="utf-8")
    page = opened(tmp_path / "page.html", PRINTABLE_WIDTHS["A4"])
    page.emulate_media(media="print")
    assert page.locator("table").bounding_box()["width"] <= PRINTABLE_WIDTHS["A4"]


@pytest.mark.parametrize("paper", PRINTABLE_WIDTHS)
def test_every_cell_and_every_changed_call_prints(run, opened, tmp_path, paper):
    skip_unless(shutil.which("pdftotext"), "needs pdftotext, from Poppler")
    page = opened(run.folder / "report.html")
    page.pdf(path=tmp_path / "report.pdf", format=paper)
    printed = "".join(subprocess.check_output(["pdftotext", "-raw", tmp_path / "report.pdf", "-"]).decode().split())
    assert hurt_patients(run)
    hurt = [f"Patient {number}," for number in hurt_patients(run)]
    shown = page.locator("thead th, td small, details h4").all_text_contents()
    assert not [text for text in [*hurt, *shown] if "".join(text.split()) not in printed]


def test_each_figure_opens_alone_with_no_text_cut_or_overprinted(report, opened):
    figures = list(report.parent.glob("*.svg"))
    assert {"roc", "calibration", "decision"} <= {path.stem for path in figures}
    for path in figures:
        assert_is_legible(opened(path))


def assert_is_legible(page):
    frame = page.locator("svg").bounding_box()
    boxes = page.eval_on_selector_all("text", "all => all.map(each => each.getBoundingClientRect().toJSON())")
    assert len(boxes) > 2
    for number, box in enumerate(boxes):
        assert 0 <= box["left"] < box["right"] <= frame["width"]
        assert 0 <= box["top"] < box["bottom"] <= frame["height"]
        for other in boxes[:number]:
            across = min(box["right"], other["right"]) - max(box["left"], other["left"])
            down = min(box["bottom"], other["bottom"]) - max(box["top"], other["top"])
            assert min(across, down) < 2
