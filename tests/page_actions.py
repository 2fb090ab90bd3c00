"""User actions on the web page, for the browser tests."""

import json
from pathlib import Path

from playwright.sync_api import expect
from serving import MONO_SPEECH, encode_wav

TIMEOUT_MS = 90_000
expect.set_options(timeout=TIMEOUT_MS)


def open_page(page, server):
    page.goto(f"{server.url}/?token={server.review_token}")
    expect(page.locator("#app")).to_be_visible()


def choose_files(page, contents_by_name):
    with page.expect_file_chooser() as chooser:
        page.locator(".choose:visible").click()
    chooser.value.set_files(
        [{"name": name, "mimeType": "", "buffer": data} for name, data in contents_by_name.items()]
    )


def upload_audio(page, samples=MONO_SPEECH, name="talk.wav"):
    choose_files(page, {name: encode_wav(samples)})
    expect(page.locator("#name")).to_have_text(name)
    expect(page.locator("#player")).to_have_js_property("readyState", 4)


def open_timelines(page, *timelines):
    """Open the JSON of a batch, and wait for its only recording or for the list."""
    choose_files(page, {"batch.json": json.dumps([timeline.to_dict() for timeline in timelines]).encode()})
    if len(timelines) == 1:
        expect(page.locator("#name")).to_have_text(timelines[0].file)
    else:
        expect(page.locator("#list-totals")).to_have_text(f"{len(timelines)} recordings")


def click_timeline(page, fraction):
    canvas = page.get_by_role("application")
    canvas.click(position={"x": fraction * canvas.bounding_box()["width"], "y": 40})


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def wait_for_saved(page):
    """Return a context manager that waits for the response to the edit made within it."""
    return page.expect_response("**/edits")


def select_segment(page, index):
    page.locator("#segment-list button").nth(index).click()


def label_segment(page, index, label):
    select_segment(page, index)
    click_button(page, label)
    expect(page.locator("#segment .headline")).to_contain_text(f"{label} ✓")


def name_speaker(page, name, button_name):
    page.get_by_label("Speaker", exact=True).fill(name)
    with wait_for_saved(page):
        click_button(page, button_name)


def run_analysis(page, button_name):
    """Click a button that analyses the recording again, and wait until that has succeeded."""
    with page.expect_response("**/analysis"):
        click_button(page, button_name)
    expect(page.locator(".task")).to_have_count(0)
    assert page.locator("#error").text_content() == ""


def capture_download(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value


def download_export(page, format):
    page.locator("#downloads summary").click()
    return Path(capture_download(page, page.locator(f"#downloads [value={format}]")).path()).read_bytes()


def download_segments(page):
    return json.loads(download_export(page, "json"))["segments"]


def get_playback_time(page):
    return page.locator("video:visible").evaluate("player => player.currentTime")
