"""Browser tests of the web page. They are skipped if Chromium is not installed."""

import csv
import io
import json
import re

import av
import numpy as np
import pytest
import synthetic
from page_actions import (
    capture_download,
    choose_files,
    click_button,
    click_timeline,
    download_export,
    download_segments,
    get_playback_time,
    label_segment,
    name_speaker,
    open_page,
    open_timelines,
    run_analysis,
    upload_audio,
)
from playwright.sync_api import expect
from serving import MONO_SPEECH, STEREO_SPEECH, build_segment, build_timeline, encode_wav, wait_until
from synthetic_corpus import shared_cache_directory  # noqa: F401
from videos import FPS, FRAME_SIZE, render_talking_head, write_video

import mien
from mien.web.job import Job

MARKUP = "<img src=x onerror=alert(1)>"


def test_click_and_keys_seek_in_uploaded_recording(page, server):
    expected = server.post_analyze().json()
    upload_audio(page)
    expect(page.locator("#caption")).to_contain_text("0:09 · 3 segments")
    expect(page.locator("#summary .headline")).to_contain_text(expected["summary"]["emotion"])
    click_timeline(page, 0.5)
    assert get_playback_time(page) == pytest.approx(4.5, abs=0.05)
    expect(page.locator("#segment .headline")).to_contain_text(expected["segments"][1]["emotion"])
    page.keyboard.press("ArrowRight")
    assert get_playback_time(page) == pytest.approx(expected["segments"][2]["start"])
    page.keyboard.press("Home")
    page.keyboard.press("Enter")
    for is_paused in (False, True):
        expect(page.locator("#player")).to_have_js_property("paused", is_paused)
    assert get_playback_time(page) == pytest.approx(expected["segments"][0]["end"], abs=0.01)
    page.keyboard.press("Space")
    expect(page.locator("#player")).to_have_js_property("paused", False)


def test_dropped_file_is_analyzed(page):
    expect(page.locator("#empty")).to_be_visible()
    data_transfer = page.evaluate_handle("new DataTransfer()")
    add_file_script = "(data, bytes) => data.items.add(new File([new Uint8Array(bytes)], 'a.wav'))"
    data_transfer.evaluate(add_file_script, list(encode_wav(MONO_SPEECH[:40000])))
    page.dispatch_event("#empty", "drop", {"dataTransfer": data_transfer})
    expect(page.locator("#caption")).to_contain_text("1 segment")


def test_every_export_format_downloads(page):
    upload_audio(page)
    formats = page.locator("#downloads button").evaluate_all("buttons => buttons.map(button => button.value)")
    signatures = {"text": b"talk.wav", "json": b'"segments"', "jsonl": b'"segments"', "csv": b"file,"}
    signatures |= {
        "parquet": b"PAR1",
        "html": b"<!doctype",
        "textgrid": b"ooTextFile",
        "eaf": b"ANNOTATION_DOC",
    }
    signatures |= {"vtt": b"WEBVTT", "png": b"\x89PNG", "svg": b"<svg"}
    signatures |= {"rttm": b"SPEAKER"}
    assert sorted(formats) == sorted(signatures)
    assert [format for format in formats if signatures[format] not in download_export(page, format)] == []


def test_delayed_redraw_preserves_speaker_input(page):
    upload_audio(page, synthetic.synthesize_utterances(), "talk.wav")
    page.keyboard.press("Home")
    pending_routes = []
    page.route("**/v1/**", lambda route: pending_routes.append(route))
    with page.expect_request("**/v1/**"):
        page.get_by_label("Speaker", exact=True).fill("Ann")
        click_button(page, "Name all 3")
    page.get_by_label("Speaker", exact=True).fill("Bo")
    pending_routes[0].continue_()
    expect(page.locator("#speakers option")).to_have_count(1)
    expect(page.get_by_label("Speaker", exact=True)).to_have_value("Bo")


def test_downloaded_corrections_train_a_model(page, cli, tmp_path):
    recording = tmp_path / "+49 call, Zoë.wav"
    samples = synthetic.synthesize_utterances(("loud", "calm") * 3)
    recording.write_bytes(encode_wav(samples))
    upload_audio(page, samples, recording.name)
    page.keyboard.press("Home")
    for name, button in (("Ann", "Name all 6"), ("Bob", "Only this one")):
        page.get_by_label("Speaker", exact=True).fill(name)
        click_button(page, button)
    for index in range(6):
        click_timeline(page, (index + 0.5) / 6)
        if index % 2:
            page.get_by_label("Other label").fill("Weary")
            click_button(page, "Set")
        else:
            page.keyboard.press("1")
        expect(page.locator("#correction-count")).to_contain_text(f"{index + 1} of 6")
    labels, manifest = ["anger", "weary"] * 3, tmp_path / "corrections.csv"
    capture_download(page, page.locator("#manifest")).save_as(manifest)
    rows = csv.DictReader(manifest.read_text("utf-8-sig").splitlines())
    expected = list(zip(["Bob"] + ["Ann"] * 5, labels, strict=True))
    assert [(row["speaker"], row["emotion"]) for row in rows] == expected
    assert [(segment["speaker"], segment["emotion"]) for segment in download_segments(page)] == expected

    result = cli("train", manifest, "-o", tmp_path / "own.mien")
    assert result.returncode == 0, result.stderr
    held_out = mien.analyze(
        synthetic.synthesize_utterances(("calm", "loud"), seed=50), 16000, model=tmp_path / "own.mien"
    )
    assert [segment.emotion for segment in held_out.segments] == ["weary", "anger"]


def test_video_has_three_tracks_and_exports_annotated_mp4(page, tmp_path):
    samples = MONO_SPEECH[:48000] / 32768
    video = write_video(
        tmp_path / "talk.webm", render_talking_head(samples), samples, codec="libvpx", audio_codec="libopus"
    )
    with page.expect_response("**/v1/review/recordings/*") as response:
        choose_files(page, {video.name: video.read_bytes()})
    view = response.value.json()
    assert [track["name"] for track in view["tracks"]] == ["voice", "face 1", "both"]
    expect(page.locator("#player")).to_have_js_property("videoWidth", FRAME_SIZE[0])
    with av.open(io.BytesIO(download_export(page, "mp4"))) as annotated:
        assert sum(1 for _ in annotated.decode(video=0)) == 3 * FPS


def test_undo_reverts_correction(page):
    upload_audio(page)
    before = download_segments(page)
    click_timeline(page, 0.5)
    click_button(page, "disgust")
    expect(page.locator("#manifest")).to_be_enabled()
    click_button(page, "Undo")
    expect(page.locator("#manifest")).to_be_disabled()
    assert download_segments(page) == before


def test_segment_or_file_sets_speaker_baseline(page, server):
    def get_scores(segments):
        return [segment["scores"] for segment in segments]

    upload_audio(page, STEREO_SPEECH)
    first = download_segments(page)[0]
    click_timeline(page, 0.15)
    run_analysis(page, "Use as baseline")
    fields = {"baseline:1": f"{first['start']}-{first['end']}"}
    assert get_scores(download_segments(page)) == get_scores(
        server.post_analyze(encode_wav(STEREO_SPEECH), **fields).json()["segments"]
    )

    page.locator("#options > summary").click()
    page.get_by_label("Baseline's speaker").fill("2")
    neutral_wav = fields["baseline:2"] = encode_wav(MONO_SPEECH[:48000])
    page.get_by_label("Add a file").set_input_files(
        {"name": "calm.wav", "mimeType": "", "buffer": neutral_wav}
    )
    expect(page.locator("#caption")).to_contain_text("2 baselines")
    assert get_scores(download_segments(page)) == get_scores(
        server.post_analyze(encode_wav(STEREO_SPEECH), **fields).json()["segments"]
    )


def test_markup_in_names_and_labels_is_escaped(page):
    upload_audio(page, name=f"{MARKUP}.wav")
    click_timeline(page, 0.5)
    for field, button in (("Other label", "Set"), ("Speaker", "Only this one")):
        page.get_by_label(field, exact=True).fill(MARKUP)
        click_button(page, button)
    expect(page.locator("#summary h3", has_text=MARKUP)).to_have_count(1)
    expect(page.locator("#labels")).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0


def test_invalid_file_and_silence_show_messages(page):
    choose_files(page, {"notes.mp3": b"plain text"})
    expect(page.get_by_role("alert")).to_contain_text("notes.mp3: not audio or video")
    upload_audio(page, 0 * MONO_SPEECH)
    expect(page.locator("#warnings")).to_contain_text("No speech or face")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_progress_is_shown_and_cancel_stops_job(page, server, monkeypatch):
    report_progress = Job.report_progress

    def block_until_cancelled(job, processed_seconds, total_seconds):
        report_progress(job, processed_seconds, total_seconds)
        wait_until(lambda: job.is_cancelled)

    monkeypatch.setattr(Job, "report_progress", block_until_cancelled)
    choose_files(page, {"talk.wav": encode_wav(np.tile(MONO_SPEECH, 4))})
    expect(page.locator(".task p")).to_have_text("Analysing talk.wav")
    expect(page.locator(".task progress")).to_have_attribute("value", re.compile(r"0\.\d"))
    click_button(page, "Cancel")
    expect(page.locator("#empty")).to_be_visible()
    wait_until(lambda: server.get_active_counts() == (0, 0))
    expect(page.get_by_role("alert")).to_be_hidden()


def test_live_mode_streams_microphone_and_opens_recording_for_review(page, server):
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda text: received.append(text)))
    page.get_by_role("link", name="Live", exact=True).click()
    page.get_by_label("Use the camera too").check()
    click_button(page, "Start listening")
    expect(page.locator("#live-status .headline")).to_be_visible()
    expect(page.locator("#camera")).to_have_js_property("videoWidth", 640)
    page.wait_for_function("() => /[2-9]\\.\\d s/.test(document.getElementById('live-summary').innerText)")
    click_button(page, "Stop")
    click_button(page, "Review this recording")
    expect(page.locator("#caption")).to_contain_text(re.compile(r"[1-9]\d* segment"))
    assert mien.analyze(io.BytesIO(download_export(page, "recording"))).segments
    replies = [json.loads(text) for text in received]
    assert {reply["final"] for reply in replies if reply["type"] == "segment"} == {False, True}
    assert replies[-1]["type"] == "end" and server.get_active_counts()[1] == 0


def test_denied_microphone_permission_shows_error(page):
    page.context.clear_permissions()
    page.get_by_role("link", name="try your own voice").click()
    click_button(page, "Start listening")
    expect(page.get_by_role("alert")).to_contain_text("microphone")
    expect(page.locator("#listen")).to_be_enabled()


def test_page_prompts_for_token(page, start_server):
    page.goto(start_server(token="s3cret").url)
    for token in ("wrong", "s3cret"):
        page.get_by_label("Token").fill(token)
        click_button(page, "Continue")
        expect(page.get_by_role("alert")).to_be_visible(visible=token == "wrong")
    upload_audio(page)


def test_layout_fits_narrow_viewport_and_follows_color_scheme(page, server):
    page.set_viewport_size({"width": 320, "height": 700})
    upload_audio(page, name="a_very_long_name_" * 9)
    page.locator("#options > summary").click()
    page.locator("#downloads summary").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    for element in page.locator("header > *, #downloads > div").all():
        box = element.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= 320
    assert page.locator("header").bounding_box()["height"] < 60
    for scheme, is_dark in (("light", False), ("dark", True)):
        page.emulate_media(color_scheme=scheme)
        red = re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]
        assert (int(red) < 50) == is_dark
    page.goto(f"{server.url}/docs")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_api_reference_form_sends_request(page, server, talk_file):
    page.goto(f"{server.url}/docs")
    form = page.locator("[data-path='v1/analyze']")
    form.get_by_label("file", exact=True).set_input_files(talk_file)
    form.get_by_role("button", name="Try it").click()
    expect(form.locator("output")).to_contain_text('"duration": 9')


def test_list_shows_each_dropped_file_and_sorts(page):
    files = {"call 10.wav": encode_wav(MONO_SPEECH[:48000]), "bad.wav": b"text", "call 2.wav": encode_wav()}
    choose_files(page, files)
    expect(page.locator("#list-totals")).to_have_text("3 recordings · 1 failed")
    expect(page.locator("td:first-child")).to_have_text(["bad.wav", "call 2.wav", "call 10.wav"])
    expect(page.locator(".failure")).to_contain_text("not audio or video")
    click_button(page, "call 10.wav")
    expect(page.locator("#caption")).to_contain_text("1 segment")
    expect(page.locator("#player")).to_be_visible()


def test_list_sorts_by_escalation_emotion_and_review_state(page):
    emotions = {"a": ("neutral", "neutral"), "b": ("neutral", "anger"), "c": ("happiness", "happiness")}
    timelines = [
        build_timeline(name, [build_segment(0, 5, first), build_segment(6, 16, second)])
        for name, (first, second) in emotions.items()
    ]
    open_timelines(page, *timelines)
    names = page.locator("td:first-child")
    click_button(page, "Escalation")
    expect(names).to_have_text(["b", "a", "c"])
    click_button(page, "Emotion")
    expect(names).to_have_text(["b", "c", "a"])
    click_button(page, "b")
    page.get_by_label("Reviewed").check()
    click_button(page, "Next recording")
    expect(page.locator("#name")).to_have_text("c")
    label_segment(page, 0, "anger")
    page.get_by_role("link", name="Recordings").click()
    click_button(page, "Review")
    expect(page.locator("td:nth-child(4)")).to_have_text(["Not reviewed", "In progress, 1 label", "Reviewed"])
    page.get_by_label("Filter the recordings").fill("reviewed")
    expect(names).to_have_text(["b"])


def test_served_directory_is_listed_and_played(page, start_server, tmp_path):
    (tmp_path / "week 1").mkdir()
    (tmp_path / "week 1/call.wav").write_bytes(encode_wav())
    open_page(page, start_server(directory=tmp_path))
    expect(page.locator("td:nth-child(4)")).to_have_text(["Not reviewed"])
    click_button(page, "week 1/call.wav")
    expect(page.locator("#player")).to_have_js_property("duration", 9)
    click_timeline(page, 0.5)
    assert get_playback_time(page) == pytest.approx(4.5, abs=0.05)


def test_edits_survive_reload_and_dropping_file_reattaches_audio(page):
    upload_audio(page, STEREO_SPEECH)
    run_analysis(page, "Use as baseline")
    label_segment(page, 1, "fear")
    name_speaker(page, "Bob", "Name all 1")
    before = download_segments(page)
    page.reload()
    expect(page.locator("#attachment")).to_be_visible()
    expect(page.locator("#caption")).to_contain_text("1 baseline")
    assert download_segments(page) == before
    assert (before[1]["speaker"], before[1]["emotion"], before[1]["corrected"]) == ("Bob", "fear", True)
    choose_files(page, {"renamed.wav": encode_wav(STEREO_SPEECH)})
    expect(page.locator("#player")).to_have_js_property("duration", 9)
    assert download_segments(page) == before
    page.dialog_responses.append(True)
    click_button(page, "Delete")
    expect(page.locator("#empty")).to_be_visible()


def test_segment_list_shows_text_and_steps_through_filtered_segments(page):
    emotions = ["neutral", "anger", "neutral", "anger"]
    segments = [
        build_segment(3 * index, 3 * index + 2, emotion, text=f"{MARKUP} {index}")
        for index, emotion in enumerate(emotions)
    ]
    open_timelines(page, build_timeline("call.wav", segments))
    expect(page.locator("#segment-list li")).to_have_count(4)
    page.get_by_label("Filter the segments").select_option(label="anger (2)")
    expect(page.locator("#segment-list li")).to_contain_text([f"{MARKUP} 1", f"{MARKUP} 3"])
    for button, index in (("Next", 1), ("Next", 3), ("Next", 1), ("Previous", 3)):
        click_button(page, button)
        expect(page.locator("#segment blockquote")).to_have_text(f"{MARKUP} {index}")


def test_turn_file_text_is_shown_and_kept_for_next_analysis(page):
    page.locator("#options > summary").click()
    subtitles = b"WEBVTT\n\n00:00.000 --> 00:06.000\n<v Ann>Where is my order?\n"
    page.get_by_label("Choose a turn file").set_input_files(
        {"name": "talk.vtt", "mimeType": "", "buffer": subtitles}
    )
    page.get_by_label("One segment per turn").check()
    upload_audio(page)
    run_analysis(page, "Analyse again")
    expect(page.locator("#segment-list li")).to_have_text([re.compile(r"AnnWhere is my order\?")])
