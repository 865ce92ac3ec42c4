"""What differs between machines: memory limits, threads, processors, plink2, and files' dates."""

import hashlib
import inspect
import itertools
import os
import platform
import runpy
import subprocess
import sys
import threading
import time

import pytest

from conftest import ROOT
from crosspgs import InputError
from crosspgs.core import code_hash, files
from crosspgs.core.threads import Workers, available_memory_mb
from crosspgs.io.plink import Plink


def write(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    "system",
    [
        {
            "proc/self/cgroup": "0::/slurm/job_1/step_0\n",
            "sys/fs/cgroup/slurm/job_1/memory.max": "300000000\n",
            "sys/fs/cgroup/slurm/job_1/step_0/memory.max": "max\n",
        },
        {
            "proc/self/cgroup": "5:cpu,cpuacct:/\n4:memory:/docker/hidden\n0::/\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "300000000\n",
        },
    ],
)
def test_a_cgroups_memory_limit_holds(tmp_path, system):
    assert available_memory_mb(tmp_path) > 300
    write(tmp_path, system)
    assert available_memory_mb(tmp_path) == 300


def test_a_file_is_hashed_again_only_when_it_may_have_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSPGS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(files, "is_settled", lambda path: True)
    reads, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *a: reads.append(1) or file_digest(*a))
    write(tmp_path, {"a": "one", "b": "two"})
    path, dates = tmp_path / "a", (tmp_path / "a").stat()
    first = files.content_hash(path)
    assert (files.content_hash(path), len(reads)) == (first, 1)
    os.utime(tmp_path / "b", ns=(dates.st_atime_ns, dates.st_mtime_ns))
    (tmp_path / "b").replace(path)
    assert files.content_hash(path) != first


LIBRARY = {
    "a/__init__.py": "from crosspgs.a import member",
    "a/member.py": "WEIGHT = 1",
    "a/main.py": 'def f(x):\n    """Old."""\n    return g(x, "worker.py", "pages")  # Old.\n',
    "a/worker.py": "TOLERANCE = 1",
    "a/pages/part.html": "<p>",
    "a/unused.py": "",
}


@pytest.mark.parametrize(
    ("edit", "matters"),
    [
        ({"a/main.py": "def f(x):\n\n  'New.'\n  return g(\n x, 'worker.py', 'pages',\n)"}, False),
        ({"a/unused.py": "X = 1"}, False),
        ({"a/main.py": LIBRARY["a/main.py"].replace("g(x", "g(-x")}, True),
        ({"a/member.py": "WEIGHT = 2"}, True),
        ({"a/worker.py": "TOLERANCE = 2"}, True),
        ({"a/pages/part.html": "<b>"}, True),
    ],
)
def test_the_code_hash_follows_what_the_code_does(tmp_path, edit, matters):
    hashes = set()
    for name, texts in {"before": LIBRARY, "after": LIBRARY | edit}.items():
        write(tmp_path / name, texts)
        write(tmp_path / name, {"core/code_hash.py": inspect.getsource(code_hash)})
        own = runpy.run_path(str(tmp_path / name / "core/code_hash.py"))
        hashes.add(own["code_hash"]("crosspgs.a.main"))
    assert len(hashes) == 1 + matters


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    """Return a function that gives a machine without plink2 some programs, as shell scripts."""
    monkeypatch.setenv("CROSSPGS_CACHE", str(tmp_path / "my cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "bin" / "python"))

    def install(**programs):
        for name, text in programs.items():
            write(tmp_path / "bin", {name: f"#!/bin/sh\nPATH=/usr/bin:/bin\n{text}\n"})
            (tmp_path / "bin" / name).chmod(0o755)

    return install


def test_plink2_is_fetched_once_and_its_absence_is_explained(bare_machine):
    with pytest.raises(InputError, match=r"plink2 was not found\. Install it"):
        Plink()
    offline = {"apt-get": "echo 'E: Unable to locate package plink2' >&2; exit 100"}
    bare_machine(**offline)
    with pytest.raises(InputError, match=r"offline\? \(E: Unable to locate.*put it on PATH"):
        Plink()
    download = 'for a; do case $a in *Archives=*) touch "${a#*=}/plink2.deb";; esac; done'
    unpack = 'mkdir -p "$3/usr/bin"; cd "$3/usr/bin"; echo "echo --glm" >plink2; chmod +x plink2'
    bare_machine(**{"apt-get": download, "dpkg-deb": unpack})
    assert Plink().knows("--glm")
    bare_machine(**offline)
    assert "my cache" in Plink().program


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX is x86's")
def test_kernels_run_where_numba_may_not_use_avx(tmp_path):
    case = f"{ROOT}/tests/test_kernels.py::test_products[1]"
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 't'}", case]
    environment = os.environ | {"NUMBA_ENABLE_AVX": "0"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_nested_tasks_keep_their_order_and_stay_within_the_threads(threads):
    workers, running = Workers(threads), threading.Semaphore(threads)

    def count(numbers):
        if len(numbers) > 1:
            parts = [
                numbers[:1],
                numbers[1 : len(numbers) // 2 + 1],
                numbers[len(numbers) // 2 + 1 :],
            ]
            return [*itertools.chain(*workers.map(count, [part for part in parts if part]))]
        assert running.acquire(timeout=1)
        time.sleep(0.0002)
        running.release()
        return numbers

    with pytest.raises(ZeroDivisionError):
        workers.map(lambda number: 1 / number, [1, 0, 2, 3])
    assert count([*range(300)]) == [*range(300)]


def test_a_last_task_is_helped_by_the_threads_that_have_finished():
    workers, meeting = Workers(2), threading.Barrier(2, timeout=10)

    def task(is_long):
        meeting.wait()
        if is_long:
            time.sleep(0.2)
            return sorted(workers.map(lambda _: meeting.wait(), [0, 1]))
        return None

    assert workers.map(task, [True, False]) == [[0, 1], None]
    assert workers.map(task, [False, True]) == [None, [0, 1]]
