import numpy as np
import pytest
from scipy.stats import binom

from codifference.vision.network.thresholds import (
    FalseAlarms,
    limits_around,
    picture_score,
    rare_score,
)


@pytest.mark.parametrize("pictures", [5, 20, 49, 400])
@pytest.mark.parametrize("share", [0.02, 0.1])
def test_new_pictures_pass_the_rare_score_about_as_often_as_asked(pictures, share):
    scores = np.random.default_rng(0).gumbel(size=(2000, pictures))
    cuts = np.array([rare_score(each, share, usual_spread=1) for each in scores])
    most = 1.05 if pictures + 1 >= 1 / share else 1.5  # where it is an estimate
    assert 0.4 * share < np.mean(1 - np.exp(-np.exp(-cuts))) < most * share


def test_the_bound_is_the_share_that_would_seldom_reject_so_few():
    assert binom.cdf(3, 200, FalseAlarms(3, 200).bound) == pytest.approx(0.05)
    assert FalseAlarms(4, 4).bound == 1


def test_a_pictures_score_is_that_of_its_last_needed_cell():
    scores = np.array([[3, 9], [7, -2]])
    assert [picture_score(scores, count) for count in (1, 2, 4, 5)] == [9, 7, -2, -np.inf]


def test_limits_stop_short_of_white_and_flat_unless_the_pictures_are():
    def limits(brightness, sharpness):
        return limits_around([{"brightness": brightness, "sharpness": sharpness}])

    assert limits(20.5, 0) == {"brightness": (12, 29), "sharpness": (-8, 8)}
    assert limits(59, -60) == {"brightness": (51, 62), "sharpness": (-63, -52)}
    assert limits(64, -64) == {"brightness": (56, 64), "sharpness": (-64, -56)}


def test_a_stray_frame_does_not_widen_the_limits():
    def limits(*values):
        return limits_around({"brightness": value} for value in values)["brightness"]

    assert limits(-60, *range(10, 30), 60) == (2, 37)
    assert limits(*range(-60, -50), *range(10, 30)) == (-63, 37)
