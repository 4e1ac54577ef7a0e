"""Finding and running external tools."""

import os
import shutil
import signal
import subprocess
import sysconfig
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from platformdirs import user_cache_path

from codifference.support.cache import cache_root
from codifference.support.errors import ToolError
from codifference.support.files import writing_to

_SPARE_BYTES = 1 << 16
_POLL_SECONDS = 0.5
# The process group that each thread waits for.
_running: dict[int, int] = {}
_SYSTEM_PACKAGES = {
    "iverilog": "iverilog",
    "vvp": "iverilog",
    "verilator": "verilator",
    "g++": "g++",
    "make": "make",
    "sta": "opensta",
    "openFPGALoader": "openfpgaloader",
}


def search_path() -> str:
    """PATH, behind this environment's scripts: the pinned tools win, activated or not."""
    return os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])


def find_tool(name: str) -> str:
    """The path of a program, or an error that says how to get it."""
    if path := shutil.which(name, path=search_path()):
        return path
    package = _SYSTEM_PACKAGES.get(name)
    advice = f"install it (Debian: apt install {package})" if package else "put it on PATH"
    raise ToolError(f"{name} is not installed; {advice}")


def run_tool(
    command: Sequence[str | Path],
    *,
    cwd: Path,
    hopeless: Callable[[], bool] | None = None,
    check: bool = True,
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run a program without a shell. The result's `stdout` holds both of its output streams.

    It is killed, and so fails, once `hopeless()` is true. Nothing that it started outlives that,
    or Ctrl-C. YoWASP tools see a private /tmp, so name their files relative to `cwd`.
    """
    name = str(command[0])
    yowasp = _yowasp_cache() if name.startswith("yowasp") else {}
    with subprocess.Popen(
        [find_tool(name), *map(str, command[1:])],
        cwd=cwd,
        env={**os.environ, "PATH": search_path(), **yowasp, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        process_group=0,
    ) as process:
        _running[threading.get_ident()] = process.pid
        try:
            output = _output(process, hopeless)
        except BaseException:
            _stop(process.pid)
            raise
        finally:
            stopped = not _running.pop(threading.get_ident(), None)
    if stopped:
        raise KeyboardInterrupt
    if yowasp:
        _check_room(Path(cwd))
    if check and process.returncode:
        raise ToolError(f"{name} failed: {first_error(output) or f'status {process.returncode}'}")
    return subprocess.CompletedProcess(process.args, process.returncode, output)


def stop_tools(threads: Collection[int]) -> None:
    """Kill the tools that these threads wait for. Their calls then raise KeyboardInterrupt."""
    for thread in list(threads):
        if group := _running.pop(thread, None):
            _stop(group)


def _output(process: subprocess.Popen[str], hopeless: Callable[[], bool] | None) -> str:
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_POLL_SECONDS)[0]
        if hopeless and hopeless():
            _stop(process.pid)


def _yowasp_cache() -> dict[str, str]:
    """YoWASP keeps its compiled programs in the home folder, or else beside our own results."""
    usual = Path(os.environ.get("YOWASP_CACHE_DIR") or user_cache_path("YoWASP", appauthor=False))
    with suppress(OSError):
        usual.mkdir(parents=True, exist_ok=True)
    return {
        "YOWASP_CACHE_DIR": str(usual if os.access(usual, os.W_OK) else cache_root() / "yowasp")
    }


def _check_room(folder: Path) -> None:
    """Yosys and nextpnr ignore failed writes, so see whether their largest file could grow."""
    largest = max((path.stat().st_size for path in folder.iterdir() if path.is_file()), default=0)
    with writing_to(folder), TemporaryFile(dir=folder) as probe:
        probe.seek(largest)
        probe.write(bytes(_SPARE_BYTES))


def _stop(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def first_error(log: str) -> str:
    """The line of a tool's log most likely to name the cause of its failure."""
    lines = log.strip().splitlines() or [""]
    return next((line for line in lines if "error" in line.lower()), lines[-1]).strip()
