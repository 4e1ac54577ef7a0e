"""From a user's files or arrays to what a core takes, for simulators and boards alike."""

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from codifference.golden.config import Config
from codifference.golden.describe_files import Configure, frame_pixels, picture_config
from codifference.golden.extract import frame_size
from codifference.golden.theta_decisions import ThetaConfig
from codifference.sim.beats import check_frame_size
from codifference.sim.simulate import Run
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image
from codifference.support.region_files import RegionFile
from codifference.vision.pictures import prepared

# Takes frames, a configuration and `regions`.
Runner = Callable[..., Run]


def fit_core(path: Path, configure: Configure, pixel_bits: Any) -> tuple[Any, Any]:
    """The files, and a core that suits their first frame wherever the user left it open."""
    if isinstance(config := configure(), ThetaConfig):
        return path, config
    pictures = Pictures([path], pixel_bits, batch=True)
    first = pictures.first.pixels
    largest = tuple(map(max, Config.max_frame, frame_size(first)))
    if isinstance(config, Config):
        return pictures, picture_config(pictures, configure, max_frame=largest)
    return pictures, configure(max_frame=largest)


def run_pictures(source: Any, config: Any, run: Runner, regions: Any = None) -> Run:
    """`source` is one array, several, a path or `Pictures`. `regions` may be a CSV file's path."""
    if isinstance(config, ThetaConfig):
        return _run_patches(source, config, run, regions)
    if isinstance(source, str | os.PathLike):
        source = Pictures([Path(source)], config.pixel_bits if isinstance(config, Config) else None)
    if isinstance(source, Pictures):
        return _run_files(source, config, run, regions)
    if hasattr(source, "__array_interface__"):
        shape = np.shape(source)
        source = [source] if len(shape) < 3 or shape[2:] in ((1,), (3,), (4,)) else source
    return run(source, config, regions=regions)


def core_pixels(frame: Frame, config: Any) -> Image:
    if isinstance(config, Config):
        pixels = frame_pixels(frame, config)
    else:
        model = config.model
        pixels = prepared(frame.pixels, model.config, frame.bits, model.training_set.depth)
    if config.core != "region":
        check_frame_size(config, frame_size(pixels))
    return pixels


def _run_files(pictures: Pictures, config: Any, run: Runner, regions: Any) -> Run:
    table = RegionFile(Path(regions), pictures) if isinstance(regions, str | os.PathLike) else None
    sources, boxes = [], []

    def noted(frame: Frame) -> Any:
        pixels = core_pixels(frame, config)
        boxes.append(table.of(frame) if table else regions)
        sources.append((frame.path, frame.page))
        return pixels

    frames = (pixels for _, pixels in pictures.each(noted))
    result = run(frames, config, regions=boxes.__getitem__)
    check = (table or pictures).check
    if not pictures.batch:
        check()
    return dataclasses.replace(result, output=result.output.named(sources), check_input=check)


def _run_patches(source: Any, config: ThetaConfig, run: Runner, regions: Any) -> Run:
    from codifference.vision.patches.stacks import as_patches, read_patches
    from codifference.vision.theta_bayes import predict

    size, is_path = config.model.size, isinstance(source, str | os.PathLike)
    patches = read_patches([source], size) if is_path else as_patches(source, size)
    result = run([patches], config, regions=regions)
    agreeing = result.output.decisions.label == predict(config.trained, patches)
    return dataclasses.replace(result, figures=result.figures | {"agreeing": int(agreeing.sum())})
