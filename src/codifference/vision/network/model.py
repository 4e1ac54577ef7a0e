"""The chip's network as a model like any other, which classifies, detects and is scored."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from numpy.typing import ArrayLike

from codifference.golden.network.model import NetworkModel
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image
from codifference.support.progress import track
from codifference.vision.boxes import Detections
from codifference.vision.data.dataset import Dataset
from codifference.vision.decisions import Decisions, sought_classes
from codifference.vision.metrics import Answer, Scores
from codifference.vision.model import Classified, Draw, Finder, Model
from codifference.vision.network.tasks import TASKS
from codifference.vision.search import Search


class Network(NetworkModel, Model):
    """`scores` gives the chip's own integers, and the rest follows from those."""

    def classify(self, image: ArrayLike, pixel_bits: int | None = None) -> Answer:
        return Decisions.of(self, image, pixel_bits).answer

    def finder(self, search: Search, name: str | None = None) -> Finder:
        sought_classes(self, search, name)

        def find(image: ArrayLike, bits: int | None) -> tuple[Detections, Callable[[], Image]]:
            decisions = Decisions.of(self, image, bits)
            return decisions.boxes(search, name), partial(decisions.task.backdrop, decisions)

        return find

    def drawn(self, image: Image, pixel_bits: int | None = None) -> Image:
        return Decisions.of(self, image, pixel_bits).drawn()

    def classify_all(self, pictures: Pictures, draw: Draw | None = None) -> Iterator[Classified]:
        def answer(frame: Frame) -> tuple[Decisions, Answer]:
            decisions = Decisions.of(self, frame.pixels, frame.bits)
            return decisions, decisions.answer

        for frame, (decisions, found) in track(pictures.each(answer), "pictures"):
            if draw:
                draw(frame, decisions.task.drawing, decisions.drawn())
            yield Classified(frame.path, frame.page, found)

    def score(self, data: Dataset, pictures: Pictures) -> Sequence[Scores]:
        return TASKS[self.task].score(self, data, pictures)
