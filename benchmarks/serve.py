"""Latency and memory of `mien serve` on loopback, sharing two cores with its clients.

python benchmarks/serve.py [clip] [stream] [streams] [load] [list]
"""

from timing import MIEN_COMMAND, limit_cores, get_corpora_directory, print_result, time_call  # isort: skip

import asyncio
import http.client
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import numpy as np
import soundfile
from websockets.asyncio.client import connect

import mien
from mien.review.recording import Recording
from mien.review.store import ReviewStore
from mien.timeline.segment import Segment
from mien.voice.phone_labels import read_phones

SAMPLE_RATE = 16000
MULTIPART_BOUNDARY = "0c1f4e9ab7d2"


class Server:
    def __init__(self) -> None:
        self.directory = tempfile.TemporaryDirectory()
        self.database_path = Path(self.directory.name, "review.sqlite")
        command = [*MIEN_COMMAND, "serve", "--port", "0", "--database", str(self.database_path)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.url = self.process.stdout.readline().strip()
        self.address = self.url.split("/")[2]

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()
        self.directory.cleanup()

    def open_connection(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(self.address)

    def read_cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def read_resident_megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def read_utterances(count: int) -> list[np.ndarray]:
    """Read `count` EmoDB clips, each trimmed at the end of its last phone label."""
    utterances, label_paths = [], sorted((get_corpora_directory() / "emodb/phones").glob("*.lablaut"))
    for path in np.random.default_rng(0).permutation(np.array(label_paths)):
        if len(utterances) < count and (phones := read_phones(path)):  # two clips have no labels
            samples, _ = soundfile.read(
                get_corpora_directory() / "emodb/audio" / f"{path.stem}.flac", dtype="int16"
            )
            utterances.append(samples[: round(phones[-1].end * SAMPLE_RATE)])
    return utterances


def encode_wav(samples: np.ndarray) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, samples, SAMPLE_RATE, format="WAV")
    return file.getvalue()


def post_recording(connection: http.client.HTTPConnection, data: bytes, query: str = "") -> int:
    part_header = (
        f'--{MULTIPART_BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="clip.wav"\r\n\r\n'
    )
    body = part_header.encode() + data + f"\r\n--{MULTIPART_BOUNDARY}--\r\n".encode()
    headers = {"Content-Type": f"multipart/form-data; boundary={MULTIPART_BOUNDARY}"}
    connection.request("POST", f"/v1/analyze{query}", body, headers)
    response = connection.getresponse()
    json.loads(response.read())
    return response.status


def benchmark_clip(server: Server) -> None:
    analyzer, connection, timings = mien.Analyzer(), server.open_connection(), []
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "clip.wav")
        for samples in [samples for samples in read_utterances(150) if len(samples) >= 3 * SAMPLE_RATE][:30]:
            path.write_bytes(encode_wav(samples[: 3 * SAMPLE_RATE]))
            assert post_recording(connection, path.read_bytes()) == 200
            calls = (lambda: analyzer.analyze(path), lambda: post_recording(connection, path.read_bytes()))
            timings.append(np.min([[time_call(call) for call in calls] for _ in range(7)], axis=0))
    library_seconds, http_seconds = np.median(timings, axis=0)
    print_result("a 3 s clip, by the library", 1000 * library_seconds, "ms")
    print_result("a 3 s clip, over HTTP", 1000 * http_seconds, "ms")
    print_result("HTTP relative to the library", http_seconds / library_seconds, "x", "at most 1.3")


async def stream_utterances(
    server: Server, utterances: list[np.ndarray], chunk_seconds: float, interim: bool, start_delay: float
) -> tuple:
    """Stream in real time; return the latency of each final result and the wait for each message."""
    pause = np.random.default_rng(0).normal(0, 10, SAMPLE_RATE).astype(np.int16)
    audio = np.concatenate([part for samples in utterances for part in (samples, pause)])
    end_times = (
        np.cumsum([len(samples) + SAMPLE_RATE for samples in utterances]) - SAMPLE_RATE
    ) / SAMPLE_RATE
    await asyncio.sleep(start_delay)
    async with connect(f"ws://{server.address}/v1/stream?interim={interim}", proxy=None) as socket:
        start_time, chunk_size = time.perf_counter(), round(chunk_seconds * SAMPLE_RATE)

        async def send_audio() -> None:
            for offset in range(0, len(audio), chunk_size):
                await asyncio.sleep(start_time + (offset + chunk_size) / SAMPLE_RATE - time.perf_counter())
                await socket.send(audio[offset : offset + chunk_size].tobytes())
            await socket.send('{"type": "end"}')

        send_task = asyncio.create_task(send_audio())
        messages = [(time.perf_counter() - start_time, json.loads(text)) async for text in socket][:-1]
        await send_task
    final_messages = [(receive_time, segment) for receive_time, segment in messages if segment["final"]]
    latencies = [
        max(receive_time for receive_time, segment in final_messages if segment["start"] < end) - end
        for end in end_times
    ]
    wait_start_times = [
        max(segment["start"], previous_time)
        for (_, segment), (previous_time, _) in zip(messages, [(0, 0), *messages], strict=False)
    ]
    return latencies, [
        receive_time - start for (receive_time, _), start in zip(messages, wait_start_times, strict=True)
    ]


def benchmark_stream(server: Server) -> None:
    latencies, wait_times = asyncio.run(stream_utterances(server, read_utterances(10), 0.02, True, 0))
    print_result("one stream: final result latency, median", np.median(latencies), "s")
    print_result("one stream: final result latency, maximum", max(latencies), "s", "at most 0.5")
    print_result("one stream: longest wait for a result during speech", max(wait_times), "s", "at most 1")


def benchmark_streams(server: Server, count: int = 50, utterances_per_stream: int = 6) -> None:
    async def run_streams(chunk_seconds: float) -> list:
        utterances = read_utterances(count * utterances_per_stream)
        return await asyncio.gather(
            *(
                stream_utterances(server, utterances[index::count], chunk_seconds, False, index / count)
                for index in range(count)
            )
        )

    for chunk_seconds in (0.1, 0.02):
        start_cpu_seconds = server.read_cpu_seconds()
        latencies = np.concatenate(
            [stream_latencies for stream_latencies, _ in asyncio.run(run_streams(chunk_seconds))]
        )
        audio_seconds = (
            sum(len(samples) / SAMPLE_RATE + 1 for samples in read_utterances(count * utterances_per_stream))
            / count
        )
        prefix = f"{count} streams, {1000 * chunk_seconds:g} ms chunks:"
        print_result(f"{prefix} final result latency, median", np.median(latencies), "s")
        print_result(
            f"{prefix} final result latency, 95th percentile",
            np.percentile(latencies, 95),
            "s",
            "at most 0.5",
        )
        print_result(
            f"{prefix} server CPU load",
            (server.read_cpu_seconds() - start_cpu_seconds) / audio_seconds,
            "cores",
            "under 2",
        )


def benchmark_load(server: Server, request_count: int = 2000, client_count: int = 16) -> None:
    valid_bodies = [encode_wav(samples) for samples in read_utterances(100)]
    noise = np.random.default_rng(0).bytes(50_000)
    invalid_requests = [
        (b"", ""),
        (noise, ""),
        (valid_bodies[0][:40], ""),
        (b"RIFF" + noise, ""),
        (valid_bodies[0], "?emotions=hunger"),
    ]
    statuses: list[int] = []
    memory_samples, wait_times = [], []

    def run_client(client_index: int) -> None:
        with closing(server.open_connection()) as connection:
            for index in range(client_index, request_count, client_count):
                data, query = (
                    invalid_requests[index // 10 % len(invalid_requests)]
                    if index % 10 == 0
                    else (valid_bodies[index % len(valid_bodies)], "")
                )
                statuses.append(post_recording(connection, data, query))

    def request_health() -> None:
        with closing(server.open_connection()) as connection:
            connection.request("GET", "/health")
            assert connection.getresponse().status == 200

    start_time = time.perf_counter()
    with ThreadPoolExecutor(client_count) as pool:
        futures = [pool.submit(run_client, client_index) for client_index in range(client_count)]
        while wait(futures, timeout=0.1).not_done:
            wait_times.append(time_call(request_health))
            memory_samples.append(server.read_resident_megabytes())
    for future in futures:
        future.result()
    memory_by_quarter = [np.median(part) for part in np.array_split(memory_samples, 4)]
    status_counts = dict(sorted(Counter(statuses).items()))
    print(f"{request_count} requests from {client_count} clients, by status: {status_counts}")
    print_result("5xx responses", sum(status >= 500 for status in statuses), "", "0")
    print_result("requests per second", request_count / (time.perf_counter() - start_time))
    print_result("memory in the second quarter", memory_by_quarter[1], "MB")
    print_result(
        "memory in the last quarter, relative to it",
        memory_by_quarter[3] / memory_by_quarter[1],
        "x",
        "about 1",
    )
    print_result("/health under load, median", 1000 * np.median(wait_times), "ms")
    print_result("/health under load, slowest", 1000 * max(wait_times), "ms")


def store_synthetic_recordings(database_path: Path, count: int, segment_count: int = 60) -> None:
    """Store `count` three-minute timelines of two speakers, with random scores."""
    generator, labels = np.random.default_rng(0), mien.Analyzer().labels
    waveform = generator.random(25 * 3 * segment_count)
    with closing(ReviewStore(database_path)) as store, store.open_transaction():
        for number in range(count):
            segments = []
            for index, row in enumerate(
                generator.dirichlet(np.full(len(labels), 0.3), segment_count).tolist()
            ):
                scores = dict(zip(labels, row, strict=True))
                segments.append(
                    Segment(scores, start=3 * index, end=3 * index + 2, speaker=str(1 + index % 2))
                )
            timeline = mien.Timeline(
                f"call {number}.wav", 3 * segment_count, "default", tuple(segments), (), waveform
            )
            store.save_analysis(Recording(f"{number:064x}", timeline))


def benchmark_list(server: Server, recording_count: int = 2000) -> None:
    """Time the page from navigation, with an empty browser cache, to the frame that shows the list."""
    from playwright.sync_api import sync_playwright

    store_synthetic_recordings(server.database_path, recording_count)
    wait_for_list = """async (text) => {
        while (!document.body.innerText.includes(text)) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        return performance.now() / 1000;
    }"""
    load_seconds, cpu_seconds = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(5):
            with closing(browser.new_page()) as page:
                session = page.context.new_cdp_session(page)
                session.send("Performance.enable", {"timeDomain": "threadTicks"})
                start_cpu_seconds = server.read_cpu_seconds()
                page.goto(server.url)
                load_seconds.append(page.evaluate(wait_for_list, f"{recording_count:,} recordings"))
                metrics = {
                    item["name"]: item["value"] for item in session.send("Performance.getMetrics")["metrics"]
                }
                cpu_seconds.append(metrics["TaskDuration"] + server.read_cpu_seconds() - start_cpu_seconds)
    print_result(f"list of {recording_count} recordings, median", np.median(load_seconds), "s", "at most 1")
    print_result("its CPU time in the server and the page's main thread", np.median(cpu_seconds), "s")


BENCHMARKS = {
    "clip": benchmark_clip,
    "stream": benchmark_stream,
    "streams": benchmark_streams,
    "load": benchmark_load,
    "list": benchmark_list,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(BENCHMARKS):
        sys.exit(__doc__)
    with limit_cores(2), closing(Server()) as running_server:
        for name in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[name](running_server)
