import json
import socket

import numpy as np
import pytest
from distributed import LocalCluster

from codifference import Config, InputError
from codifference.analysis.explore import jobs
from codifference.analysis.explore.candidates import Exploration, Point, candidates, default_sweep
from codifference.analysis.explore.jobs import Workers, dask_cluster, run_jobs
from codifference.boards.flows import synthesis
from codifference.boards.flows.limits import FitError
from codifference.golden.config_file import read_config
from codifference.support.cache import cached_folder
from codifference.support.errors import CheckError, ToolError
from codifference.support.images import write_image

PICTURE = np.random.default_rng(12).integers(0, 256, (32, 32), np.uint8)


@pytest.fixture(autouse=True)
def fresh_results(tmp_path, monkeypatch):
    """Jobs are forgotten between tests. Synthesis keeps its usual cache."""

    def private(kind, *rest):
        return cached_folder(tmp_path / "cache" / kind, *rest)

    monkeypatch.setattr(jobs, "cached_folder", private)


def test_candidates_cover_the_sweep_and_the_exact_core_once():
    base = Config(core="video", fraction_bits=4)
    found = candidates(base, feature_bits=(4, 9, 12), clips=(0, 1), lanes=(1, 2))
    assert len(found) == 2 + 2 * 2 * 2
    assert [config.lanes for config in found if config.exact] == [1, 2]
    assert base.replace(feature_bits=4, clip_bits=(0, 1, 1, 2, 2), lanes=2) in found
    pinned = Config(feature_bits=5)
    assert {config.feature_bits for config in candidates(pinned, **default_sweep(pinned))} == {
        (),
        (5,),
    }


def test_the_front_and_the_cheapest_point():
    def point(bits, lanes, error, cells):
        return Point(
            Config(core="video", feature_bits=bits, lanes=lanes), error, 9, cells, 1, 0, 100
        )

    small, beaten, exact, quick = points = [
        point(4, 1, 0.2, 500),
        point(5, 1, 0.3, 600),
        point(None, 1, 1e-16, 900),
        point(4, 2, 0.2, 950),
    ]
    found = Exploration("ice40-hx8k", "relative", points, {})
    assert found.front() == [small, exact, quick]
    assert small.beats(beaten)
    assert [found.cheapest(0.5), found.cheapest(0), found.cheapest(0.2, 150)] == [
        small,
        exact,
        quick,
    ]
    with pytest.raises(CheckError, match="tolerance"):
        found.cheapest(0.1, 150)
    with pytest.raises(CheckError, match="fast enough"):
        found.cheapest(1, 300)


def test_an_interrupted_sweep_resumes_and_failures_are_tried_again():
    def work(number):
        started.append(number)
        if number in faults:
            raise faults.pop(number)
        return {"square": number**2}

    calls, started = [(number,) for number in range(4)], []
    faults = {1: ToolError("no room"), 2: KeyboardInterrupt()}
    with pytest.raises(KeyboardInterrupt):
        run_jobs(work, calls, "Squares", Workers(1))
    assert run_jobs(work, calls, "Squares", Workers(1)) == [{"square": k * k} for k in range(4)]
    assert started == [0, 1, 2, 1, 2, 3]
    run_jobs(work, calls[:1], "Squares", Workers(1), content="other pictures")
    assert started[6:] == [0]


def test_a_sweep_on_a_cluster_writes_a_core_that_generate_takes(cli, tmp_path, monkeypatch):
    write_image(tmp_path / "é 1.png", PICTURE)
    command = ["explore", tmp_path / "é 1.png", "--features", "i", "--cell", "8x8", "--json"]
    command += ["--target", "ice40-hx8k", "--try-bits", "3", "--jobs", "1", "-o", tmp_path / "out"]
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    for limit in ("_CONNECT_SECONDS", "_WORKER_SECONDS"):
        monkeypatch.setattr(jobs, limit, 10**6)
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        # From here on, only the cluster's own process can synthesise.
        monkeypatch.delattr(synthesis, "synthesise")
        status, out, _ = cli(
            *command, "--tolerance", "20%", "--scheduler", cluster.scheduler_address
        )
    assert status == 0
    narrow, exact = json.loads(out)["points"]
    assert narrow["luts"] < exact["luts"]
    assert exact["error"] < 1e-14 < 0.01 < narrow["error"] < 0.2
    written = read_config(tmp_path / "out" / "chosen.toml")
    assert (written.feature_bits, written.tuning) == ((3,), "ice40")
    assert (tmp_path / "out" / "front.png").read_bytes().startswith(b"\x89PNG")
    chosen = ("--config", tmp_path / "out" / "chosen.toml")
    assert cli("generate", *chosen, "--name", "core", "-o", tmp_path / "ip").status == 0

    assert json.loads(cli(*command, "--tolerance", "0.001").out)["chosen"] == exact
    assert cli(*command, "--min-rate", "5000").status == 1
    write_image(tmp_path / "é 1.png", PICTURE // 8)
    assert json.loads(cli(*command).out)["points"][0]["error"] == 1


def test_a_candidate_that_does_not_fit_is_reported(cli, tmp_path, monkeypatch):
    def synthesise(config, target, dsp):
        if config.exact or target == "ice40-up5k":
            raise FitError("too many RAMs")
        return Point(config, 0, 700, 650, 3, 0, 99.0)

    monkeypatch.setattr(synthesis, "synthesise", synthesise)
    write_image(tmp_path / "a.png", PICTURE)
    command = [
        "explore",
        tmp_path / "a.png",
        "--try-bits",
        "7",
        "--jobs",
        "1",
        "-o",
        tmp_path / "o",
    ]
    status, out, _ = cli(*command, "--target", "ice40-hx8k")
    assert (status, "not built: exact: too many RAMs" in out) == (0, True)
    status, _, err = cli(*command, "--target", "ice40-up5k")
    assert (status, err.splitlines()[-1]) == (1, "codifference: too many RAMs")


@pytest.mark.parametrize(("shift", "end"), [(4, "low"), (8, "high")])
def test_a_depth_that_would_mislead_is_asked_for(cli, tmp_path, shift, end):
    write_image(tmp_path / "a.png", (PICTURE.astype(np.uint16) | 128) << shift)
    status, _, err = cli("explore", tmp_path, "--target", "ice40-hx8k", "-o", tmp_path / "out")
    assert (status, f"only the {end}" in err, "--pixel-bits" in err) == (2, True, True)


@pytest.mark.parametrize(
    "flags", ["--try-bits 4,x", "--try-bits 0", "--tolerance nan", "--try-lanes 2", "--try-clip 9"]
)
def test_bad_options_give_one_line(cli, tmp_path, flags):
    write_image(tmp_path / "a.png", PICTURE)
    status, _, err = cli(
        "explore", tmp_path, "--target", "ice40-hx8k", "-o", tmp_path, *flags.split()
    )
    assert (status, len(err.splitlines())) == (2, 1)


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(jobs, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler"), dask_cluster(address):
            pass
