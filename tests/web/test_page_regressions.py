"""Browser tests of interactions in which the page could lose or misplace a user's work."""

import io
import json
import re

import pytest
from page_actions import (
    capture_download,
    choose_files,
    click_button,
    download_export,
    download_segments,
    label_segment,
    name_speaker,
    open_timelines,
    run_analysis,
    select_segment,
    upload_audio,
    wait_for_saved,
)
from playwright.sync_api import expect
from serving import MONO_SPEECH, STEREO_SPEECH, build_segment, build_timeline, encode_wav
from videos import render_talking_head, write_video

import mien


def open_two_speakers(page):
    segments = [
        build_segment(3 * index, 3 * index + 2, speaker=speaker) for index, speaker in enumerate("121")
    ]
    open_timelines(page, build_timeline("call.wav", segments))


def get_field(segments, name):
    return [segment[name] for segment in segments]


def test_label_key_during_playback_labels_segment_at_playhead(page):
    upload_audio(page)
    page.keyboard.press("Space")
    # The key is sent from the page, so that a slow test process cannot miss the second segment.
    with wait_for_saved(page):
        page.evaluate("""async () => {
            const player = document.querySelector("#player");
            player.playbackRate = 3;
            while (!player.paused && player.currentTime < 3.8) await new Promise(requestAnimationFrame);
            player.playbackRate = 0.1;
            document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "1", bubbles: true }));
        }""")
    assert get_field(download_segments(page), "corrected") == [False, True, False]


def test_live_recording_prompts_before_discard_and_review_keeps_labels_and_samples(page):
    replies = []
    page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda text: replies.append(json.loads(text)))
    )
    page.get_by_role("link", name="Live", exact=True).click()
    click_button(page, "Start listening")
    expect(page.locator("#live-status .headline")).to_be_visible()
    click_button(page, "Stop")
    expect(page.locator("#review-live")).to_be_visible()
    page.dialog_responses += [False, False]
    click_button(page, "Start listening")
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    click_button(page, "Review this recording")
    live_segments = replies[-1]["timeline"]["segments"]
    assert live_segments and download_segments(page) == live_segments
    offline_segments = mien.analyze(io.BytesIO(download_export(page, "recording"))).to_dict()["segments"]
    for name in ("start", "end", "emotion"):
        assert get_field(offline_segments, name) == get_field(live_segments, name)
    page.reload()  # no prompt, because the audio has been downloaded


@pytest.mark.parametrize("samples", [STEREO_SPEECH, MONO_SPEECH], ids=["stereo", "mono"])
def test_analysis_succeeds_after_renaming_speaker_with_baseline(page, samples):
    upload_audio(page, samples)
    name_speaker(page, "Ann", "Only this one" if samples.ndim == 1 else "Name all 2")
    run_analysis(page, "Use as baseline")
    before = download_segments(page)
    name_speaker(page, "Anna", f"Name all {samples.ndim}")
    page.locator("#options > summary").click()
    run_analysis(page, "Analyse again")
    expect(page.locator("#baselines")).to_contain_text("Anna: 0:00")
    after = download_segments(page)
    assert after[0]["speaker"] == "Anna" and get_field(after, "scores") == get_field(before, "scores")


def test_invalid_file_keeps_baselines_of_open_recording(page):
    upload_audio(page)
    run_analysis(page, "Use as baseline")
    before = download_segments(page)
    choose_files(page, {"notes.mp3": b"plain text"})
    expect(page.get_by_role("alert")).to_contain_text("notes.mp3")
    page.locator("#options > summary").click()
    run_analysis(page, "Analyse again")
    expect(page.locator("#baselines button")).to_have_count(1)
    assert download_segments(page) == before


def test_face_only_segment_is_no_baseline_and_keeps_its_label(page, tmp_path):
    samples = MONO_SPEECH[:80000] / 32768
    samples[48000:] = 0
    video = write_video(
        tmp_path / "talk.webm", render_talking_head(samples), samples, codec="libvpx", audio_codec="libopus"
    )
    choose_files(page, {video.name: video.read_bytes()})
    sources = get_field(download_segments(page), "sources")
    face_index = sources.index(["face"])
    label_segment(page, face_index, "fear")
    expect(page.get_by_role("button", name="Use as baseline")).to_be_disabled()
    select_segment(page, next(index for index, names in enumerate(sources) if "voice" in names))
    name_speaker(page, "Ann", "Only this one")
    run_analysis(page, "Use as baseline")
    segment = download_segments(page)[face_index]
    assert (segment["sources"], segment["emotion"], segment["corrected"]) == (["face"], "fear", True)


def test_undo_separates_speakers_that_were_given_one_name(page):
    open_two_speakers(page)
    name_speaker(page, "Ann", "Name all 2")
    select_segment(page, 1)
    name_speaker(page, "Ann", "Name all 1")
    assert get_field(download_segments(page), "speaker") == ["Ann"] * 3
    page.reload()
    click_button(page, "Undo")
    assert get_field(download_segments(page), "speaker") == ["Ann", "2", "Ann"]


def test_second_download_does_not_cancel_first(page):
    open_two_speakers(page)
    delayed_routes = []
    page.route(
        "**/export", lambda route: route.continue_() if delayed_routes else delayed_routes.append(route)
    )
    page.locator("#downloads summary").click()
    page.locator("#downloads [value=csv]").click()
    expect(page.locator(".task")).to_contain_text("Writing the CSV file")
    assert download_export(page, "vtt").startswith(b"WEBVTT")
    with page.expect_download() as download:
        delayed_routes[0].continue_()
    assert download.value.suggested_filename == "call.mien.csv"


def test_saved_corrections_cause_no_prompt(page):
    open_two_speakers(page)
    label_segment(page, 0, "anger")
    capture_download(page, page.locator("#manifest"))
    open_timelines(page, build_timeline("other.wav", [build_segment(0, 2)]))
    page.go_back()
    page.reload()  # the fixture fails on any dialog
    expect(page.locator("#correction-count")).to_contain_text("1 of 3")


@pytest.mark.parametrize("subtype", ["GSM610", "MS_ADPCM"])
def test_wav_codec_that_browser_lacks_is_played(page, subtype):
    choose_files(page, {"call.wav": encode_wav(MONO_SPEECH[::2], 8000, subtype)})
    page.wait_for_function("() => Math.round(document.querySelector('#player').duration) === 9")
    page.get_by_role("application").press("Space")
    page.wait_for_function("() => document.querySelector('#player').currentTime > 0.1")
    expect(page.locator("#playback-notice")).to_be_hidden()


def test_strongest_has_only_angry_segment_and_omits_short_greeting(page):
    segments = [build_segment(0, 0.6, "happiness", 0.99), build_segment(10, 13, "anger", 0.45)]
    segments += [build_segment(start, start + 3, "happiness", 0.9) for start in (20, 30, 40)]
    open_timelines(page, build_timeline("call.wav", segments))
    expect(page.locator("#summary button")).to_have_text(["0:20", "0:30", "0:10"])


def test_label_keys_work_after_undo(page):
    open_two_speakers(page)
    label_segment(page, 1, "anger")
    click_button(page, "Undo")
    expect(page.get_by_role("application")).to_be_focused()
    page.keyboard.press("2")
    expect(page.locator("#segment .headline")).to_contain_text("happiness ✓")


def test_download_menu_names_each_format(page):
    open_two_speakers(page)
    page.locator("#downloads summary").click()
    for format, name in {
        "csv": "CSV",
        "json": "JSON",
        "textgrid": "TextGrid",
        "vtt": "WebVTT",
        "png": "PNG",
    }.items():
        expect(page.locator(f"#downloads [value={format}]")).to_have_accessible_name(re.compile(f"^{name} "))
