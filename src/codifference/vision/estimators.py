"""scikit-learn estimators, for pipelines, cross-validation and grid searches."""

from collections.abc import Iterable, Sequence, Sized
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from codifference.golden.describe import ConfigLike, resolve_config
from codifference.golden.descriptors import concatenate
from codifference.golden.extract import frame_size, picture_defaults
from codifference.golden.model import model_image
from codifference.support.arrays import Floats, Indices
from codifference.support.errors import InputError
from codifference.vision.classifier_rules import Discriminant, Neighbours
from codifference.vision.coordinates import coordinate_names, coordinates, varying_entries
from codifference.vision.distances import DEFAULT_FLOOR, as_matrices
from codifference.vision.pictures import prepared

OUTPUTS = ("matrices", "entries", "coordinates")


class DescriptorTransformer(TransformerMixin, BaseEstimator):
    """One descriptor for each picture of a list or a stack. Pictures may differ in size.

    `output` is "matrices" (m, d, d) for `NeighboursClassifier`; "coordinates", the vectors for
    `DiscriminantClassifier` or any other; or "entries", the upper triangle without xx, xy and yy.
    The other parameters are those of `describe`.
    """

    def __init__(
        self,
        features: str | Iterable[str] | None = None,
        *,
        operator: str | None = None,
        zero_sign: str | None = None,
        pixel_bits: int | None = None,
        config: ConfigLike | None = None,
        output: str = "matrices",
    ) -> None:
        self.features = features
        self.operator = operator
        self.zero_sign = zero_sign
        self.pixel_bits = pixel_bits
        self.config = config
        self.output = output

    def fit(self, X: Sequence[ArrayLike], y: object = None) -> Self:
        """Settle the configuration. Only the pictures' depth is learned."""
        arguments = self.get_params()
        if arguments.pop("output") not in OUTPUTS:
            raise InputError(f"output must be one of {', '.join(OUTPUTS)}, not {self.output!r}")
        defaults = picture_defaults(next(iter(_some(X))))
        self.config_ = resolve_config(arguments.pop("config"), defaults, **arguments)
        return self

    def transform(self, X: Sequence[ArrayLike]) -> Floats:
        check_is_fitted(self)
        pictures = [prepared(image, self.config_) for image in _some(X)]
        described = concatenate(
            model_image(pixels, [(0, 0, *frame_size(pixels))], self.config_) for pixels in pictures
        )
        if self.output == "coordinates":
            return coordinates(described)
        if self.output == "entries":
            return varying_entries(described.matrices, self.config_)
        return described.matrices

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        check_is_fitted(self)
        if self.output == "coordinates":
            return np.array(coordinate_names(self.config_), object)
        names = [word.name for word in self.config_.words]
        entries = np.array([[f"{row}_{column}" for column in names] for row in names], object)
        chosen = varying_entries(entries, self.config_) if self.output == "entries" else entries
        return chosen.ravel()

    def set_output(self, *, transform: str | None = None) -> Self:
        if self.output == "matrices" and transform not in (None, "default"):
            raise InputError('a table cannot hold matrices; use output="coordinates" or "entries"')
        super().set_output(transform=transform)
        return self


class _Classifier(ClassifierMixin, BaseEstimator):
    classes_: NDArray[Any]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = self.predict_proba(X).argmax(axis=1)
        names: NDArray[Any] = self.classes_[winners]
        return names

    def _learn_classes(self, y: ArrayLike) -> Indices:
        check_classification_targets(y)
        self.classes_, labels = np.unique(column_or_1d(y), return_inverse=True)
        return labels


class NeighboursClassifier(_Classifier):
    """The paper's classifier: exact K-NN on matrices (m, d, d), under any metric of `distance`."""

    def __init__(
        self, n_neighbors: int = 5, *, metric: str = "eigenvalue", floor: float = DEFAULT_FLOOR
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.floor = floor

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        labels = self._learn_classes(y)
        self.rule_ = Neighbours(as_matrices(X), labels, self.n_neighbors, self.metric, self.floor)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.rule_.probabilities(as_matrices(X))


class DiscriminantClassifier(_Classifier):
    """The recommended classifier, on vectors (m, k): a heavy-tailed distribution for each class."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        vectors, targets = validate_data(self, X, y, dtype=np.float64)
        self.rule_ = Discriminant.fit(vectors, self._learn_classes(targets))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.rule_.probabilities(validate_data(self, X, dtype=np.float64, reset=False))


def _some(pictures: Sequence[ArrayLike]) -> Sequence[ArrayLike]:
    shape = getattr(pictures, "shape", ())
    if not isinstance(pictures, Sized) or len(shape) == 2 or shape[2:] in ((1,), (3,), (4,)):
        raise InputError("this looks like one picture, and a list is needed; pass [picture]")
    if not len(pictures):
        raise InputError("there are no pictures to describe")
    return pictures
