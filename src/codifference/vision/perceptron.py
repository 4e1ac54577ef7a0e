"""A three-layer network: scikit-learn trains it, and plain arrays hold it."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from codifference.support.arrays import Values
from codifference.vision.blas import one_blas_thread

_STEPS = 1500


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Inputs, one layer of rectified units, and linear outputs."""

    hidden_weights: Values
    hidden_biases: Values
    output_weights: Values
    output_biases: Values

    def __call__(self, inputs: Values) -> Values:
        """(m, outputs). Of a network fitted to booleans, the log-odds."""
        hidden = np.maximum(inputs @ self.hidden_weights + self.hidden_biases, 0)
        outputs: Values = hidden @ self.output_weights + self.output_biases
        return outputs

    @classmethod
    @one_blas_thread()
    def fit(
        cls, inputs: Values, targets: Values, *, seed: int, units: int = 48, decay: float = 0.1
    ) -> Self:
        """Classify if `targets` are booleans, else regress, with this weight `decay`."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        batch = min(256, len(inputs))
        epochs = max(1, round(_STEPS * batch / len(inputs)))
        kind = MLPClassifier if targets.dtype == bool else MLPRegressor
        model = kind(
            hidden_layer_sizes=(units,),
            alpha=decay,
            batch_size=batch,
            max_iter=epochs,
            n_iter_no_change=epochs,
            random_state=seed,
        )
        mean, spread = (
            inputs.mean(axis=0),
            inputs.std(axis=0, dtype=np.float64).astype(inputs.dtype),
        )
        spread[spread < 1e-4] = np.inf
        with warnings.catch_warnings():
            # The number of steps is fixed on purpose.
            warnings.simplefilter("ignore", ConvergenceWarning)
            # scikit-learn would swallow Ctrl-C and hand back a half-trained network.
            warnings.filterwarnings("error", "Training interrupted")
            try:
                model.fit((inputs - mean) / spread, targets)
            except UserWarning:
                raise KeyboardInterrupt from None
        weights = model.coefs_[0] / spread[:, None]
        biases = model.intercepts_[0] - mean @ weights
        return cls(weights, biases, model.coefs_[1], model.intercepts_[1])
