"""All four commands on a Dask cluster of separate processes, started as the docs say."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from synthetic_corpus import read_manifest_rows, set_mien_home

import mien
from mien.cli.main import app
from mien.runtime.parallel import ordered_map

distributed = pytest.importorskip("distributed")
_LOOPBACK_OPTIONS = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, directory):
        self._scheduler_file, self._processes, self.workers = directory / "scheduler.json", [], {}
        self._directory = directory

    def _start_process(self, *arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            *_LOOPBACK_OPTIONS,
            "--scheduler-file",
            self._scheduler_file,
        ]
        # The working directory differs from the client's, so a relative path would not resolve.
        self._processes.append(subprocess.Popen(command, cwd=self._directory, stderr=subprocess.DEVNULL))
        return self._processes[-1]

    def start_processes(self, worker_names):
        self.scheduler = self._start_process("scheduler", "--port", "0")
        self.workers = {
            name: self._start_process("worker", "--no-nanny", "--nthreads", "1", "--name", name)
            for name in worker_names
        }
        self.client = distributed.Client(
            scheduler_file=self._scheduler_file, timeout=120, set_as_default=False
        )
        self.client.wait_for_workers(len(worker_names), timeout=120)
        self.address = self.client.scheduler.address

    def count_finished_tasks(self):
        return sum(self.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    def stop_processes(self):
        if hasattr(self, "client"):
            self.client.close()
        for process in self._processes:
            process.kill()
            process.wait()


@contextmanager
def run_cluster(directory, worker_names):
    cluster = Cluster(directory)
    try:
        cluster.start_processes(worker_names)
        yield cluster
    finally:
        cluster.stop_processes()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with run_cluster(tmp_path_factory.mktemp("cluster"), "ab") as cluster:
        yield cluster


@pytest.mark.parametrize(
    "arguments",
    [
        ("analyze", ".", "--format", "jsonl", "-o"),
        ("features", ".", "--set", "haq", "-o"),
        ("train", ".", "--recipe", "haq2008", "-o"),
        ("evaluate", ".", "--recipe", "default,cheng", "--report"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_command_output_on_cluster_equals_local_output(
    cluster, synthetic_manifest, tmp_path, monkeypatch, arguments
):
    suffix = {"analyze": "jsonl", "features": "csv", "train": "mien", "evaluate": "html"}[arguments[0]]
    local, remote = (tmp_path / f"{name}.{suffix}" for name in ("local", "remote"))
    monkeypatch.chdir(synthetic_manifest.parent)
    assert not app([*arguments, str(local)], standalone_mode=False)
    set_mien_home(tmp_path / "cold", monkeypatch)
    initial_task_count = cluster.count_finished_tasks()
    assert not app([*arguments, str(remote), "--scheduler", cluster.address], standalone_mode=False)
    assert cluster.count_finished_tasks() - initial_task_count >= 36
    assert remote.read_bytes() == local.read_bytes()


def test_killed_worker_does_not_change_results(cluster, synthetic_manifest, tmp_path, monkeypatch):
    local = mien.evaluate(synthetic_manifest, recipe="haq2008").results
    set_mien_home(tmp_path / "cold", monkeypatch)
    worker_process = cluster.workers["a"]
    worker_process.send_signal(signal.SIGSTOP)  # ensures that it has unfinished tasks when it is killed

    def has_assigned_tasks(dask_scheduler):
        return any(worker.processing for worker in dask_scheduler.workers.values() if worker.name == "a")

    with ThreadPoolExecutor(1) as executor:
        remote = executor.submit(
            mien.evaluate, synthetic_manifest, recipe="haq2008", scheduler=cluster.address
        )
        while not remote.done() and not cluster.client.run_on_scheduler(has_assigned_tasks):
            time.sleep(0.05)
        was_waiting = not remote.done()
        worker_process.kill()
        assert remote.result(timeout=120).results == local and was_waiting


def test_module_missing_on_workers_is_named_in_error(cluster):
    with pytest.raises(mien.MienError, match="a worker lacks the module 'synthetic_corpus'"):
        list(ordered_map(read_manifest_rows, ["m.csv"], scheduler=cluster.address))


def test_each_cluster_failure_raises_error_with_cause(tmp_path, monkeypatch):
    monkeypatch.setattr("mien.runtime.dask_backend._WORKER_TIMEOUT_SECONDS", 1)
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")

    def iter_items_and_kill_scheduler():
        yield 1
        failing_cluster.scheduler.kill()
        yield 2

    with run_cluster(tmp_path, "a") as failing_cluster:
        for function, items, cause in (
            (os._exit, [1], "one task terminated every worker"),
            (abs, [1], "has had no worker for 1 s"),
            (abs, iter_items_and_kill_scheduler(), "the scheduler stopped"),
        ):
            with pytest.raises(mien.MienError, match=f"^{failing_cluster.address}: {cause}"):
                list(ordered_map(function, items, scheduler=failing_cluster.address))
