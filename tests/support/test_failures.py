"""Full disks, interruptions and simultaneous runs lose nothing and leave nothing behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from codifference.support import threads
from codifference.support.cache import cached_folder
from codifference.support.errors import ToolError
from codifference.support.files import staged_folder, write_text
from codifference.support.images import write_image
from codifference.support.tools import run_tool


def python(script, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", script, *arguments], text=True, **options)


def wait_until(condition):
    while not condition():
        time.sleep(0.02)


def is_running(process):
    with suppress(FileNotFoundError, ProcessLookupError):
        return ") Z " not in Path(f"/proc/{process}/stat").read_text()
    return False


def test_an_interrupted_folder_keeps_earlier_output(tmp_path):
    write_text(tmp_path / "a.txt", "earlier")
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path) as scratch:
        (scratch / "a.txt").write_text("half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "earlier"}


@pytest.mark.parametrize("name", ["out.npz", "out.csv"])
def test_a_full_disk_keeps_earlier_output(tmp_path, name):
    write_image(tmp_path / "in.png", np.zeros((40, 40), np.uint8))
    write_text(tmp_path / name, "earlier")
    script = (
        "import resource; from codifference.cli.main import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); main()"
    )
    arguments = ("describe", "in.png", "--cell", "4", "-o", name)
    process = python(script, *arguments, cwd=tmp_path, stderr=subprocess.PIPE)
    (line,) = process.communicate()[1].splitlines()
    assert (process.returncode, line) == (2, f"codifference: {name}: File too large")
    assert (tmp_path / name).read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.png", name]


def test_runs_at_once_build_a_cached_folder_once(tmp_path, monkeypatch):
    monkeypatch.setenv("CODIFFERENCE_CACHE", str(tmp_path))
    script = (
        "import time; from codifference.support.cache import cached_folder\n"
        "def build(work): print('built'); time.sleep(0.5); (work / 'a').write_text('whole')\n"
        "print((cached_folder('kind', ['input'], build) / 'a').read_text())"
    )
    runs = [python(script, stdout=subprocess.PIPE) for _ in range(3)]
    words = sorted(word for run in runs for word in run.communicate()[0].split())
    assert words == ["built", "whole", "whole", "whole"]


def test_a_failed_build_is_not_cached(tmp_path, monkeypatch):
    def interrupted(work):
        (work / "half").touch()
        raise KeyboardInterrupt

    monkeypatch.setenv("CODIFFERENCE_CACHE", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        cached_folder("kind", ["a", "b"], interrupted)
    folder = cached_folder("kind", ["a", "b"], lambda work: (work / "whole").touch())
    assert (folder / "whole").exists()
    assert not list(tmp_path.rglob("half"))
    assert cached_folder("kind", ["ab"], lambda work: None) != folder


def test_ctrl_c_stops_a_tool_and_its_children(tmp_path):
    script = (
        "import signal; from codifference.support.tools import run_tool\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "run_tool(['sh', '-c', 'sleep 1000000 & echo $! $$ > p; mv p ids; wait'], cwd='.')"
    )
    process = python(script, cwd=tmp_path, stderr=subprocess.DEVNULL)
    wait_until((tmp_path / "ids").exists)
    started = (tmp_path / "ids").read_text().split()
    assert all(map(is_running, started))
    os.kill(process.pid, signal.SIGINT)
    assert process.wait() != 0
    wait_until(lambda: not any(map(is_running, started)))


def test_tool_failures_name_the_cause(tmp_path):
    with pytest.raises(ToolError, match="no-such-tool is not installed"):
        run_tool(["no-such-tool"], cwd=tmp_path)
    with pytest.raises(ToolError, match=r"sh failed: ERROR: no room$"):
        run_tool(["sh", "-c", "echo a; echo ERROR: no room; echo b; exit 1"], cwd=tmp_path)
    with pytest.raises(ToolError, match="sleep failed"):
        run_tool(["sleep", "1000000"], cwd=tmp_path, hopeless=lambda: True)


@pytest.mark.parametrize("failing", [0, 1, 7])
def test_a_failure_in_any_thread_stops_the_work(monkeypatch, failing):
    def work(item):
        done.append(item)
        if item > failing:
            noticed.wait()
        return 1 / (item - failing)

    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    monkeypatch.setattr(threads, "stop_tools", lambda _: noticed.set())
    done, noticed = [], threading.Event()
    with pytest.raises(ZeroDivisionError):
        threads.for_each(work, range(5000))
    assert len(done) <= failing + 2
