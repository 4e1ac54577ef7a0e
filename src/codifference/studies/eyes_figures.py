"""The θ-region paper's figures, drawn from the study."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from codifference.studies.eyes import PAPER, PAPER_TESTS, EyeData, EyeStudy, Run
from codifference.support.files import staged_folder
from codifference.vision.patches.stacks import Patches, patch_size
from codifference.vision.theta_regions import (
    find_cover,
    fit_line,
    pair_distribution,
    r_squared_maps,
    theta_regions,
)
from codifference.vision.theta_training import ThetaSettings

COVER_THETAS = (0.6, 0.7, 0.8, 0.9)


def draw_figures(
    data: EyeData, study: EyeStudy, settings: ThetaSettings, folder: Path | str
) -> list[Path]:
    """Write the figures as PNG files. Those of pixels show the first seed's training corners."""
    train, _ = data.split(0)
    corners = {faces: stack[train] for faces, stack in data.corners.items()}
    figures = {
        "pair-distribution.png": _pair_distributions(corners["raw"]),
        "r-squared.png": _r_squared(corners["raw"], settings),
        "covers.png": _covers(corners, settings),
        "theta.png": _against_theta(study),
        "time.png": _time(study),
    }
    with staged_folder(folder) as scratch:
        for name, figure in figures.items():
            figure.savefig(scratch / name, dpi=110)
    return [Path(folder) / name for name in figures]


def _panels(rows: int, columns: int, width: float = 3.6) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width * columns, 3.5 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def _pair_distributions(corners: Patches) -> Figure:
    figure, panels = _panels(1, 3)
    width, height = patch_size(corners)
    p = (width // 2, height // 2)
    for axes, step in zip(panels, (1, 3, 6), strict=True):
        q = (max(p[0] - step, 0), p[1])
        distribution = pair_distribution(corners, p, q)
        line = fit_line(distribution)
        first, second = np.nonzero(distribution)
        axes.scatter(first, second, s=4 * distribution[first, second], alpha=0.5, linewidths=0)
        axes.axline((0, line.intercept), slope=line.slope, color="C3")
        axes.set(xlim=(0, 255), ylim=(0, 255), aspect=1, title=f"R² = {line.r_squared:.2f}")
        axes.set(xlabel=f"value at {p}", ylabel=f"value at {q}")
    return figure


def _r_squared(corners: Patches, settings: ThetaSettings) -> Figure:
    figure, (mean, *panels) = _panels(1, 4, 3.2)
    width, height = patch_size(corners)
    mean.imshow(corners.mean(axis=0), cmap="gray")
    mean.set(title="mean corner", xticks=[], yticks=[])
    maps, reach = r_squared_maps(corners, settings.reach), settings.reach
    for axes, quarters in zip(panels, (1, 2, 3), strict=True):
        x, y = width * quarters // 4, height // 2
        spread = np.full((height + 2 * reach, width + 2 * reach), np.nan)
        spread[y : y + 2 * reach + 1, x : x + 2 * reach + 1] = maps[y, x]
        shown = axes.imshow(spread[reach:, reach:][:height, :width], vmin=0, vmax=1)
        inside = np.nonzero(maps[y, x] >= settings.theta)
        axes.plot(inside[1] + x - reach, inside[0] + y - reach, "k.", markersize=3)
        axes.set(title=f"R² with ({x}, {y})", xticks=[], yticks=[])
        axes.set(xlabel=f"dots: its region at θ = {settings.theta:g}")
        for marked in (mean, axes):
            marked.plot(x, y, "+", color="C3")
    figure.colorbar(shown, ax=panels)
    return figure


def _covers(corners: dict[str, Patches], settings: ThetaSettings) -> Figure:
    figure, panels = _panels(len(corners), len(COVER_THETAS), 3.2)
    places = iter(panels)
    for faces, stack in corners.items():
        maps = r_squared_maps(stack, settings.reach)
        for theta, axes in zip(COVER_THETAS, places, strict=False):
            regions = theta_regions(maps, theta)
            cover = find_cover(regions, overlap=settings.overlap, trials=settings.trials)
            colours = np.ma.masked_where(cover.owners < 0, cover.owners % 20)
            axes.imshow(colours, cmap=colormaps["tab20"], vmin=0, vmax=19)
            y, x = np.divmod(cover.centres, regions.size.width)
            axes.plot(x, y, "k.", markersize=4)
            axes.set(title=f"{faces}, θ = {theta}: {len(x)} centres", xticks=[], yticks=[])
    return figure


def _against_theta(study: EyeStudy) -> Figure:
    figure, (corners, backgrounds, regions) = _panels(1, 3, 4)
    for index, (faces, runs) in enumerate(_by_faces(study.sweep).items()):
        thetas, colour = [run.theta for run in runs], f"C{index}"
        ours = ([run.objects_right for run in runs], [run.backgrounds_right for run in runs])
        for axes, right, paper in zip((corners, backgrounds), ours, PAPER[faces], strict=True):
            axes.plot(thetas, 100 * np.array(right) / study.tests, ".-", color=colour, label=faces)
            label = f"paper: {faces}, all pixels"
            axes.axhline(100 * paper / PAPER_TESTS, color=colour, linestyle=":", label=label)
        regions.plot(thetas, [run.pixels for run in runs], ".-", color=colour)
    corners.set(xlabel="θ", ylabel="corners detected, %")
    backgrounds.set(xlabel="θ", ylabel="backgrounds rejected, %")
    regions.set(xlabel="θ", ylabel="regions")
    corners.legend(fontsize="small")
    return figure


def _time(study: EyeStudy) -> Figure:
    figure, (axes,) = _panels(1, 1, 5)
    for faces, runs in _by_faces(study.sweep).items():
        axes.plot([run.pixels for run in runs], [run.nanoseconds for run in runs], "o", label=faces)
    axes.set(xlabel="pixels in use", ylabel="ns a patch", xlim=(0, None), ylim=(0, None))
    axes.legend()
    return figure


def _by_faces(runs: list[Run]) -> dict[str, list[Run]]:
    return {run.faces: [other for other in runs if other.faces == run.faces] for run in runs}
