"""θ-regions for scikit-learn.

`X` is a stack (n, height, width), or one flattened patch a row: square, or of `patch_size`. The
other parameters are those of `ThetaSettings`, with `random_state` for its seed.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from codifference.support.arrays import Floats
from codifference.support.errors import InputError
from codifference.support.sizes import SizeLike
from codifference.vision import theta_bayes
from codifference.vision.patches.stacks import Patches, as_patches, patch_size
from codifference.vision.theta_regions import OVERLAP, REACH, TRIALS
from codifference.vision.theta_training import (
    BINS,
    THETA,
    ThetaSettings,
    select_pixels,
    train_theta,
)


class _ThetaEstimator(BaseEstimator):
    def __init__(
        self,
        theta: float = THETA,
        *,
        reach: int = REACH,
        overlap: int = OVERLAP,
        trials: int = TRIALS,
        max_pixels: int | None = None,
        bins: int = BINS,
        object_class: object = None,
        patch_size: SizeLike | None = None,
        random_state: Any = 0,
    ) -> None:
        self.theta = theta
        self.reach = reach
        self.overlap = overlap
        self.trials = trials
        self.max_pixels = max_pixels
        self.bins = bins
        self.object_class = object_class
        self.patch_size = patch_size
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _settings(self) -> ThetaSettings:
        fields = self.get_params(deep=False)
        del fields["patch_size"]
        seed = fields.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(1 << 31)
        if self.object_class is not None:
            fields["object_class"] = str(self.object_class)
        return ThetaSettings(**fields, seed=seed)

    def _split(self, X: ArrayLike, y: ArrayLike | None) -> tuple[NDArray[Any], dict[str, Patches]]:
        """The labels in order, and the patches of each."""
        patches = as_patches(X, self.patch_size)
        labels = np.zeros(len(patches), int) if y is None else np.asarray(y)
        if labels.shape != (len(patches),):
            raise InputError(f"y needs one label for each of {len(patches)} patches")
        check_classification_targets(labels)
        self.patch_size_ = patch_size(patches)
        self.n_features_in_ = self.patch_size_.pixels
        classes = np.unique(labels)
        return classes, {str(label): patches[labels == label] for label in classes}


class ThetaSelector(SelectorMixin, _ThetaEstimator):
    """Keeps the centres of a cover by θ-regions. Labels are optional without `max_pixels`.

    Fitting sets `cover_`, and `centres_`: the raster positions that `transform` keeps.
    """

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        settings = self._settings()
        self.cover_, self.centres_ = select_pixels(self._split(X, y)[1], settings)
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self, "centres_")
        patches = as_patches(X, self.patch_size_)
        return patches.reshape(len(patches), -1)[:, self.centres_]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "centres_")
        return np.isin(np.arange(self.n_features_in_), self.centres_)


class ThetaClassifier(ClassifierMixin, _ThetaEstimator):
    """Naive Bayes on the pixels that `ThetaSelector` would keep.

    Fitting sets `model_`, whose `save` writes the file that `classify` and `generate` read.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        settings = self._settings()
        self.classes_, stacks = self._split(X, y)
        self.model_ = train_theta(stacks, settings)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self, "model_")
        return self.classes_[theta_bayes.predict(self.model_, X)]

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "model_")
        return theta_bayes.probabilities(theta_bayes.log_odds(self.model_, X))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Log odds against the first class: (n,) for two classes, otherwise (n, classes)."""
        check_is_fitted(self, "model_")
        odds = theta_bayes.log_odds(self.model_, X)
        return odds[:, 1] if len(self.classes_) == 2 else odds
