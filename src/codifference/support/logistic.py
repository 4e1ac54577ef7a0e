"""Between log odds and probabilities. SciPy has both, but is slow to import for short commands."""

import numpy as np

from codifference.support.arrays import Floats, Values


def logistic(log_odds: Values) -> Values:
    """1 / (1 + exp(−x)) in the type of `log_odds`, in a form that cannot overflow."""
    probabilities: Values = (1 + np.tanh(log_odds / 2)) / 2
    return probabilities


def logit(probabilities: Floats, margin: float) -> Floats:
    """The inverse of `logistic`, of probabilities kept `margin` away from 0 and 1."""
    kept = probabilities.clip(margin, 1 - margin)
    log_odds: Floats = np.log(kept / (1 - kept))
    return log_odds
