"""Browser tests of the HTML report."""

import pytest
from chromium import launch_chromium
from playwright.sync_api import expect

from mien import InputError, Segment, Timeline
from mien.formats.registry import save_results

MARKUP = "</script><img src=x onerror=alert(1)>"
NEUTRAL, ANGRY = {"anger": 0.0, "neutral": 1.0}, {"anger": 1.0, "neutral": 0.0}
expect.set_options(timeout=30_000)


def build_call(file, *scores):
    segments = [
        Segment(segment_scores, start=5 * index, end=5 * index + 4)
        for index, segment_scores in enumerate(scores)
    ]
    return Timeline(file, 30.0, "default", tuple(segments))


BATCH = [
    build_call("call 10.wav", NEUTRAL, NEUTRAL, ANGRY),
    InputError("call 3.wav", MARKUP),
    build_call("Call 2.wav", NEUTRAL),
    build_call("call 1.wav"),
]


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def open_report(browser, tmp_path):
    """A function that saves results as a report and opens it. A script error or a dialog fails the test."""
    with browser.new_context(offline=True) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))

        def save_and_open(results):
            save_results(results, tmp_path / "report.html")
            page.goto((tmp_path / "report.html").as_uri())
            return page

        yield save_and_open
    assert not errors


def get_file_cells(page):
    return page.locator("tbody td:first-child")


def test_batch_opens_on_table_in_natural_order_with_totals_and_note(open_report):
    page = open_report(BATCH)
    expect(get_file_cells(page)).to_have_text(["call 1.wav", "Call 2.wav", "call 3.wav", "call 10.wav"])
    expect(page.locator(".totals dd")).to_have_text(["4", "1:30", "0:16", "1", "1"])
    expect(page.locator("#totals .chip")).to_have_text(["anger 25%", "neutral 75%"])
    expect(page.get_by_text("It cannot tell what a person feels")).to_be_visible()
    expect(page.get_by_role("application")).to_be_hidden()


def test_sorting_by_escalation_puts_missing_values_last_in_both_directions(open_report):
    page = open_report(BATCH)
    page.get_by_role("button", name="Escalation").click()
    expect(get_file_cells(page)).to_have_text(["call 10.wav", "Call 2.wav", "call 1.wav", "call 3.wav"])
    page.get_by_role("button", name="Escalation").click()
    expect(get_file_cells(page)).to_have_text(["Call 2.wav", "call 10.wav", "call 1.wav", "call 3.wav"])


def test_filters_select_rows_and_update_totals(open_report):
    page = open_report(BATCH)
    page.get_by_label("Search").fill("CALL 1")
    expect(get_file_cells(page)).to_have_text(["call 1.wav", "call 10.wav"])
    page.get_by_label("Filter by emotion").select_option("Some anger")
    expect(get_file_cells(page)).to_have_text(["call 10.wav"])
    expect(page.locator(".totals dd")).to_have_text(["1", "0:30", "0:12", "0", "0"])
    page.get_by_label("Filter by emotion").select_option("Failed")
    expect(page.get_by_text("No recording matches.")).to_be_visible()


def test_row_opens_its_timeline_and_going_back_restores_focus(open_report):
    page = open_report(BATCH)
    file_button = page.get_by_role("button", name="call 10.wav")
    file_button.press("Enter")
    expect(page.locator("#caption")).to_contain_text("3 segments")
    page.go_back()
    expect(file_button).to_be_focused()
    page.get_by_role("cell", name="failed:").click()
    expect(page.locator("#notices")).to_have_text(MARKUP)
    expect(page.get_by_role("application")).to_be_hidden()
    page.get_by_role("link", name="All recordings").click()
    page.get_by_role("button", name="Call 2.wav").click()
    page.reload()
    expect(page.locator("h2")).to_have_text("Call 2.wav")
    expect(page.get_by_role("application")).to_be_visible()


def test_rows_beyond_first_batch_are_sorted_and_can_be_shown(open_report):
    calls = [build_call(f"{index}.wav", NEUTRAL) for index in range(149)]
    page = open_report([*calls, build_call("last.wav", NEUTRAL, ANGRY)])
    expect(get_file_cells(page)).to_have_count(100)
    page.get_by_role("button", name="Escalation").click()
    expect(get_file_cells(page).first).to_have_text("last.wav")
    page.get_by_role("button", name="Show more (50 remaining)").click()
    expect(get_file_cells(page)).to_have_count(150)


def test_report_does_not_overflow_at_320_pixels(open_report):
    long_name = "x" * 120
    segment = Segment(ANGRY, start=0, end=4, speaker=long_name, text=long_name)
    page = open_report([Timeline(long_name, 4.0, "default", (segment,)), *BATCH])
    page.set_viewport_size({"width": 320, "height": 640})
    page.get_by_role("button", name=long_name).wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.get_by_role("button", name=long_name).click()
    page.get_by_role("application").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_corrected_segment_shows_mark_text_and_model_scores(open_report):
    corrected = Segment(
        {"anger": 0.25, "neutral": 0.75}, start=5, end=9, text=MARKUP, corrected_emotion="anger"
    )
    page = open_report([Timeline("call.wav", 9.0, "default", (Segment(NEUTRAL, start=0, end=4), corrected))])
    page.get_by_role("list", name="Transcript").get_by_role("button").click()
    panel = page.locator(".panel").first
    expect(panel.locator(".headline")).to_have_text("anger \u2713corrected")
    expect(panel.locator("blockquote")).to_have_text(MARKUP)
    expect(panel.locator(".bars")).to_have_text("neutral75%anger25%")
    expect(panel).to_contain_text("arousal +0.20")
    legend = ["anger", "neutral", "\u2713 corrected", "arousal", "valence"]
    expect(page.locator(".timeline .chip")).to_have_text(legend)


def test_positive_valence_is_drawn_above_negative_valence(open_report):
    segments = [
        Segment(NEUTRAL, start=start, end=start + 5, arousal=0.0, valence=valence)
        for start, valence in ((0, 1.0), (5, -1.0))
    ]
    page = open_report([Timeline("call.wav", 10.0, "default", tuple(segments))])
    find_curve_rows = """canvas => [0.25, 0.75].map(fraction => {
        const { data } = canvas.getContext("2d").getImageData(canvas.width * fraction, 0, 10, canvas.height);
        const blueIndex = data.findIndex((value, index) => index % 4 === 2 && value - data[index - 2] > 80);
        return Math.floor(blueIndex / 40);
    })"""
    positive_row, negative_row = page.get_by_role("application").evaluate(find_curve_rows)
    assert 0 < positive_row < negative_row - 30


def test_selection_follows_playback_unless_one_segment_is_played(open_report, talk_file):
    segments = [Segment(NEUTRAL, start=start, end=start + 0.5) for start in (0, 0.5, 1)]
    page = open_report([Timeline("talk.wav", 9.0, "default", tuple(segments))])
    page.get_by_label("Play along").set_input_files(talk_file)
    player, title = page.locator("video"), page.locator(".panel h3").first
    expect(player).to_have_js_property("readyState", 4)
    page.get_by_role("application").press("Enter")
    page.wait_for_function("player => player.paused && !player.seeking", arg=player.element_handle())
    expect(title).to_contain_text("0:00.0 to 0:00.5")
    page.get_by_role("application").press("Space")
    expect(title).to_contain_text("0:01.0 to 0:01.5")
