"""From a network's scores for one picture to labels, a verdict, boxes and a drawing.

The scores may be the model's or the chip's, which are equal.
"""

from codifference.golden.network.model import NetworkModel
from codifference.support.errors import InputError
from codifference.support.images import Image
from codifference.vision.boxes import Detections
from codifference.vision.metrics import Answer
from codifference.vision.network.task import Scored, Task
from codifference.vision.network.tasks import TASKS
from codifference.vision.search import Search


class Decisions(Scored):
    """Scores, read as the model's task has it."""

    @property
    def task(self) -> Task:
        return TASKS[self.model.task]

    @property
    def answer(self) -> Answer:
        """The class of most cells, and their share. Else whether any cell fired, and how surely."""
        return self.task.answer(self)

    def boxes(self, search: Search | None = None, name: str | None = None) -> Detections:
        """The objects; or a box around each patch of defective cells, or of the class `name`."""
        search = search or Search()
        return self.task.boxes(self, sought_classes(self.model, search, name), search)

    def drawn(self) -> Image:
        """The picture under a label map, a heat map or boxes."""
        return self.task.draw(self)


def sought_classes(model: NetworkModel, search: Search, name: str | None) -> list[int]:
    """The numbers of the classes to find, if the network can make this search."""
    if search.scales:
        raise InputError("a network searches the scales of its core, so it takes no others")
    return TASKS[model.task].sought(model, name)
