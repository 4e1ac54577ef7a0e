"""A picture as a grid of cells."""

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from codifference.golden.describe import ConfigLike, for_grid, resolve_config
from codifference.golden.descriptors import Descriptors
from codifference.golden.extract import frame_size, picture_defaults
from codifference.golden.inputs import check_image
from codifference.golden.model import model_image
from codifference.support.arrays import Floats
from codifference.support.regions import Regions, grid_regions
from codifference.support.sizes import SizeLike, parse_size
from codifference.vision.coordinates import coordinates


class CellGrid(NamedTuple):
    matrices: Floats  # (rows, columns, d, d)
    regions: Regions  # (rows, columns, 4): x, y, width and height
    coordinates: Floats  # (rows, columns, d(d+3)/2): vectors for any classifier
    descriptors: Descriptors  # The core's integers, in raster order.


def describe_cells(
    image: ArrayLike,
    cell: SizeLike | None = None,
    *,
    config: ConfigLike | None = None,
    **arguments: Any,
) -> CellGrid:
    """The matrix, the place and the coordinates of each cell of a picture, by row and column.

    `cell` is that of `config` by default, or 16x16. Cells cut by the right or bottom edge are kept,
    smaller. The other arguments are those of `describe`.
    """
    chosen = resolve_config(config, picture_defaults(image), **arguments)
    pixels = check_image(image, chosen)
    size = chosen.cell if cell is None else parse_size(cell, "cell")
    chosen = for_grid(chosen, size, frame_size(pixels))
    regions = grid_regions(frame_size(pixels), size)
    described = model_image(pixels, regions, chosen)
    columns = -(-pixels.shape[1] // size.width)
    arrays: list[Any] = [described.matrices, regions, coordinates(described)]
    matrices, places, vectors = (array.reshape(-1, columns, *array.shape[1:]) for array in arrays)
    return CellGrid(matrices, places, vectors, described)
