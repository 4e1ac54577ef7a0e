import numpy as np
import pytest
from skimage import data

import codifference as cd
from codifference.golden.config import Config
from codifference.golden.network.weights import weight_layout
from codifference.sim.harnesses.network.models import random_network
from codifference.sim.harnesses.network.regions import moved_regions, region_frames
from codifference.sim.trial import Rig
from codifference.support.errors import InputError

VIDEO = Config(core="video", features="i", cell="8x8", max_frame="60x40", edge_cells=True)
MODEL = random_network(VIDEO, hidden=2).replace(region=(6, 3, 35, 20))
CORE = MODEL.core_config(lanes=2, registers=True)
PICTURE = data.camera()[150:187, 200:255]


@pytest.mark.parametrize("bench", [region_frames, moved_regions])
def test_only_the_region_is_inspected(bench):
    bench(Rig(CORE))


def test_simulate_gives_the_models_scores_at_their_places_in_the_frame():
    ((frame,),) = cd.simulate(CORE, PICTURE, engine="bulk").output.pictures
    assert np.array_equal(frame.score_grid(), MODEL.scores(PICTURE))
    assert frame.cells.boxes[1].tolist() == [6 + 8, 3, 8, 8]
    with pytest.raises(InputError, match="reaches outside the 40x37 picture"):
        cd.simulate(CORE, PICTURE[:, :40], engine="bulk")


def test_a_model_of_another_region_cannot_be_loaded():
    other = CORE.replace(model=MODEL.replace(region=(6, 4, 35, 20)))
    assert weight_layout(other).checksum != weight_layout(CORE).checksum


@pytest.mark.parametrize(
    ("options", "message"),
    [({"max_frame": "40x40"}, "needs at least 41x23"), ({"lanes": 4}, "left edge at 4")],
    ids=str,
)
def test_a_core_that_cannot_crop_to_the_region_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        MODEL.core_config(**options)
