"""From p-values to a verdict."""

import math

from edge.conformal.model import Prediction
from edge.records import Method, Verdict, atypical

_FEW_SPECIMENS = 3


def samples_needed(level: float) -> int:
    """The smallest p-value is 1/(n + 1), so a smaller library can rule out nothing."""
    return math.ceil(1 / level - 1e-9) - 1


def specimens_needed(method: Method) -> int:
    """Of each class, before a claim to be it can be judged."""
    return samples_needed(method.significance) if method.per_class else _FEW_SPECIMENS


def judge(prediction: Prediction, method: Method, level: float) -> tuple[Verdict, str]:
    """The verdict at this level, and its reason in plain words."""
    size = prediction.size
    if size < (needed := samples_needed(method.significance)):
        return Verdict.UNCLASSIFIED, (
            f"the library has {size} samples, and needs {needed} to rule out a label at "
            f"significance {method.significance:g}: teach {needed - size} more"
        )
    if prediction.novelty_p <= method.novelty:
        return (
            Verdict.UNKNOWN,
            "it is farther from the library than its samples are from each other",
        )
    if size < (needed := samples_needed(method.novelty)) and prediction.novelty_p < 1.5 / (
        size + 1
    ):
        return Verdict.UNCLASSIFIED, (
            f"it is stranger than all {size} samples of the library, which needs {needed} to call "
            f"an odour unknown: teach {needed - size} more"
        )
    region = prediction.region(level)
    *others, last = dict.fromkeys([prediction.forced, *region])
    if others:
        return Verdict.AMBIGUOUS, f"it could be {', '.join(others)} or {last}: measure it again"
    if prediction.must_be_typical and (
        prediction.novelty_p <= atypical(method.novelty) or not region
    ):
        return Verdict.AMBIGUOUS, (
            f"it is most like {last}, but not typical of it: measure it again, and if another "
            "test shows that it is genuine, label it"
        )
    return Verdict.IDENTIFIED, ""
