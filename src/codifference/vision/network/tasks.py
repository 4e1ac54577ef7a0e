"""The tasks of a network, by the name that a model stores."""

from codifference.vision.network.classes import Classes
from codifference.vision.network.defects import Defects
from codifference.vision.network.objects import Objects
from codifference.vision.network.task import Task

TASKS: dict[str, Task] = {"classes": Classes(), "defects": Defects(), "boxes": Objects()}
