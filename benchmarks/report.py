"""Time the HTML report of 2,000 synthetic two-minute calls. Requires Chromium."""

from timing import print_result, time_call

# isort: split
import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, sync_playwright

import mien
from mien.emotions import EMOTIONS
from mien.formats.registry import save_results
from mien.timeline.timeline import WAVEFORM_RATE

RECORDING_COUNT = 2000
CALL_SECONDS = 120
REPEATS = 3


def build_call(index: int) -> mien.Timeline:
    """Build a timeline with two speakers and a segment every 4 s."""
    generator = np.random.default_rng(index)
    segments = []
    for start in range(0, CALL_SECONDS, 4):
        scores = dict(zip(EMOTIONS, generator.dirichlet(np.full(len(EMOTIONS), 0.3)).tolist(), strict=True))
        segments.append(mien.Segment(scores, start=start, end=start + 3, speaker=str(1 + start // 4 % 2)))
    waveform = generator.random(CALL_SECONDS * WAVEFORM_RATE)
    return mien.Timeline(f"call {index}.wav", CALL_SECONDS, "default", tuple(segments), waveform=waveform)


def time_interactions(browser: Browser, path: Path) -> dict[str, float]:
    """Open the report in a new page, and return the duration of each step in seconds."""
    with browser.new_context() as context:
        page = context.new_page()
        session = context.new_cdp_session(page)
        session.send("Performance.enable")

        def read_cpu_seconds() -> float:
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")

        def show_list() -> None:
            page.goto(path.as_uri(), wait_until="commit")
            page.locator("tbody tr").first.wait_for()

        def open_timeline() -> None:
            page.locator("tbody button").first.click()
            page.locator(".panel").first.wait_for()

        return {
            "list appears": time_call(show_list),
            "renderer CPU time until then": read_cpu_seconds(),
            "remaining data loads": time_call(page.wait_for_load_state),
            "sort by escalation": time_call(
                page.locator("th", has_text="Escalation").locator("button").click
            ),
            "search": time_call(lambda: page.locator("#search").fill("call 19")),
            "timeline opens": time_call(open_timeline),
        }


def main() -> None:
    timelines = [build_call(index) for index in range(RECORDING_COUNT)]
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        path = Path(directory) / "report.html"
        print_result("write the report", time_call(lambda: save_results(timelines, path)), "s")
        print_result("file size", path.stat().st_size / 1e6, "MB")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        runs = [time_interactions(browser, path) for _ in range(REPEATS)]
    for step in runs[0]:
        target = "1 s" if step == "list appears" else ""
        print_result(f"{step} (best of {REPEATS})", min(run[step] for run in runs), "s", target)


if __name__ == "__main__":
    main()
