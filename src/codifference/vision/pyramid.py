"""A picture at many scales, and descriptors of boxes brought to one size."""

import cv2
import numpy as np

from codifference.golden.config import Config
from codifference.golden.descriptors import Descriptors
from codifference.golden.extract import frame_size
from codifference.golden.model import model_image
from codifference.support.images import Image
from codifference.support.regions import Regions
from codifference.support.sizes import Size
from codifference.vision.boxes import Boxes

_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Pyramid:
    """A `prepared` picture and its halvings, so that no resampling has far to reduce."""

    def __init__(self, image: Image, config: Config) -> None:
        self.config = config
        self.octaves = [np.ascontiguousarray(image)]
        self.frame = frame_size(self.octaves[0])
        while min(size := frame_size(self.octaves[-1])) > 8:
            half = (size.width // 2, size.height // 2)
            self.octaves.append(cv2.resize(self.octaves[-1], half, interpolation=cv2.INTER_AREA))

    def resized(self, size: Size) -> Image:
        """The whole picture at another size."""
        reduction = min(self.frame.width / size.width, self.frame.height / size.height)
        return cv2.resize(self._octave(reduction), size, interpolation=cv2.INTER_LINEAR)

    def describe(self, boxes: Boxes, size: Size, parts: Regions, samples: int = 1) -> Descriptors:
        """The descriptors of `parts` of each box in turn, once it is resampled to `size`.

        Boxes may be fractional, and may reach outside the picture, whose edge is then repeated.
        Each pixel is the mean of `samples` by `samples` points; more of them alias less.
        """
        # Each patch has a border of one pixel for the derivatives.
        width, height = size.width + 2, size.height + 2
        first = self.octaves[0]
        shape = (samples * height, samples * width, *first.shape[2:])
        patches = np.empty((len(boxes), *shape), first.dtype)
        for patch, (x, y, across, down) in zip(patches, boxes.tolist(), strict=True):
            step_x, step_y = across / size.width / samples, down / size.height / samples
            octave = self._octave(min(step_x, step_y))
            zoom_x, zoom_y = octave.shape[1] / self.frame.width, octave.shape[0] / self.frame.height
            source = [
                [zoom_x * step_x, 0, zoom_x * (x + (0.5 - samples) * step_x) - 0.5],
                [0, zoom_y * step_y, zoom_y * (y + (0.5 - samples) * step_y) - 0.5],
            ]
            cv2.warpAffine(
                octave, np.array(source), shape[1::-1], patch, _WARP, cv2.BORDER_REPLICATE
            )
        mosaic = patches.reshape(-1, *shape[1:])
        if samples > 1:
            mosaic = cv2.resize(mosaic, (width, height * len(boxes)), interpolation=cv2.INTER_AREA)
        regions = np.tile(parts + np.array([1, 1, 0, 0]), (len(boxes), 1, 1))
        regions[..., 1] += height * np.arange(len(boxes))[:, None]
        return model_image(mosaic, regions.reshape(-1, 4), self.config)

    def _octave(self, reduction: float) -> Image:
        return self.octaves[min(int(reduction / 2).bit_length(), len(self.octaves) - 1)]
