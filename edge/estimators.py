"""The unit's own method as scikit-learn estimators. docs/notebook.md is the guide.

In a data frame, columns or index levels named id, label, specimen, unit and amount are no
features. As in a table, they say which rows are repeats and which sensor period each is from.
"""

import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from edge import features
from edge.arrays import Floats
from edge.config import Config
from edge.conformal.amounts import ENOUGH_LEVELS, AmountModel
from edge.conformal.classifier import Classifier
from edge.conformal.model import Prediction
from edge.errors import EnoseError
from edge.files import frames
from edge.files.recordings import ImportOptions, read_recording
from edge.library.assessor import too_short
from edge.library.classifying import for_period
from edge.library.compatibility import mismatch
from edge.records import Assessment, Method, Setup, SignalKind, Verdict, covers, window_s
from edge.science import checked, extra
from edge.traces import Trace, checks
from edge.traces.onset import onset_s

with extra("science", "the estimators"):
    from pandas import DataFrame
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
    from sklearn.metrics import accuracy_score
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["ConformalClassifier", "ConformalRegressor", "FeatureExtractor"]
MethodName = Literal["learned", "paper"]
T = TypeVar("T")
_AMOUNT = ("amount", "amount_low", "amount_high")


class ConformalClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Conformal k-NN. The parameters are those of `[method]` in enose.toml.

    `groups` names each row's specimen, and `periods` its unit or sensor period.
    """

    # With metadata routing, these arrive unasked, as to go without them is to overstate.
    __metadata_request__fit: ClassVar = {"groups": True, "periods": True}
    __metadata_request__predict: ClassVar = {"periods": True}
    __metadata_request__score: ClassVar = {"periods": True}

    def __init__(
        self,
        k: int | None = None,
        *,
        method: MethodName = "learned",
        significance: float = 0.1,
        novelty: float = 0.05,
        per_class: bool = False,
    ) -> None:
        self.k, self.method, self.per_class = k, method, per_class
        self.significance, self.novelty = significance, novelty

    def fit(self, X: Any, y: Any, groups: Any = None, periods: Any = None) -> Self:
        settings = self.get_params()
        method = checked(Method, name=settings.pop("method"), **settings)
        X, said = _apart(X, specimen=groups, unit=periods)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._codes = {str(label): code for code, label in enumerate(self.classes_)}
        names = np.array(list(self._codes))[codes]
        self.classifier_ = Classifier(frames.as_samples(X, said | {"label": names}), method)
        self._by_period: dict[str, tuple[Classifier, str]] = {}
        return self

    def predict(self, X: Any, periods: Any = None) -> NDArray[Any]:
        """The likeliest label, even for a sample that is unlike them all. See `assess`."""
        codes = [self._codes[found.forced] for found in self._each(X, periods, _predictions)]
        return np.asarray(self.classes_[codes])

    def predict_p(self, X: Any, periods: Any = None) -> Floats:
        """(rows, classes): p-values in the order of `classes_`. They are no probabilities."""
        rows = [
            dict(zip(p.classes, p.p_values, strict=True))
            for p in self._each(X, periods, _predictions)
        ]
        return np.array([[row[name] for name in self._codes] for row in rows])

    def predict_set(
        self, X: Any, significance: float | None = None, periods: Any = None
    ) -> list[list[Any]]:
        """For each row, the labels that cannot be ruled out, the likeliest first."""
        level = _level(self.significance if significance is None else significance)
        return [self._labels(found.region(level)) for found in self._each(X, periods, _predictions)]

    def assess(self, X: Any, periods: Any = None) -> DataFrame:
        """What the unit would say of each row. Only an identified one has a `label`."""
        rows = [self._row(found) for found in self._each(X, periods, _assessments)]
        table = DataFrame(rows, index=X.index if isinstance(X, DataFrame) else None)
        return table if self.classifier_.samples.amounts else table.drop(columns=list(_AMOUNT))

    def score(self, X: Any, y: Any, sample_weight: Any = None, periods: Any = None) -> float:
        return float(accuracy_score(y, self.predict(X, periods), sample_weight=sample_weight))

    def _each(
        self, X: Any, periods: Any, ask: Callable[[Classifier, str, Floats], Iterator[T]]
    ) -> Iterator[T]:
        """Each row's answer, from the classifier for its own period."""
        check_is_fitted(self)
        X, said = _apart(X, unit=periods)
        rows = np.array(validate_data(self, X, dtype=np.float64, reset=False), order="C")
        names, answers = frames.names_of(said.get("unit"), len(rows), "unit"), {}
        for period in set(names):
            if period not in self._by_period:
                self._by_period[period] = for_period(self.classifier_, period)
            answers[period] = ask(*self._by_period[period], rows[np.array(names) == period])
        return (next(answers[period]) for period in names)

    def _row(self, found: Assessment) -> dict[str, Any]:
        (nearest,), named = self._labels((str(found.label),)), found.verdict is Verdict.IDENTIFIED
        fitting = () if found.verdict is Verdict.UNKNOWN else found.prediction_set
        amounts = np.array([found.amount, *(found.amount_interval or (None, None))], dtype=float)
        return {
            "verdict": str(found.verdict),
            "label": nearest if named else None,
            "nearest": nearest,
            "prediction_set": self._labels(fitting),
            "confidence": found.confidence if named else None,
            "credibility": found.credibility,
            **dict(zip(_AMOUNT, amounts, strict=True)),
            "reason": found.reason,
            "notes": found.notes,
        }

    def _labels(self, names: tuple[str, ...]) -> list[Any]:
        return list(self.classes_[[self._codes[name] for name in names]].tolist())


class ConformalRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The amount of one material, with an interval. `groups` names each row's specimen."""

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(self, *, significance: float = 0.1) -> None:
        self.significance = significance

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        _level(self.significance)
        X, said = _apart(X, specimen=groups)
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        specimens = frames.specimens_of(said.get("specimen"), len(X))
        self.model_ = AmountModel(X, y, specimens)
        self.range_ = self.model_.taught
        self.detection_limit_ = self.model_.detection_limit(self.significance)
        return self

    def predict(self, X: Any) -> Floats:
        """It warns of estimates beyond `range_`, the amounts that were taught."""
        return self._estimated(X)[1]

    def predict_interval(self, X: Any, significance: float | None = None) -> Floats:
        """(rows, 2): the least and the most that each amount may be."""
        rows, _ = self._estimated(X)
        if self.model_.levels < ENOUGH_LEVELS:
            _warn(f"with fewer than {ENOUGH_LEVELS} different amounts, an interval is no promise")
        level = _level(self.significance if significance is None else significance)
        return self.model_.interval(rows, level)

    def _estimated(self, X: Any) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        rows = validate_data(self, _apart(X)[0], dtype=np.float64, reset=False)
        estimates, (least, most) = self.model_.predict(rows), self.range_
        if estimates.min() < least or estimates.max() > most:
            _warn("some estimates lie beyond the amounts that were taught, and are only guesses")
        return rows, estimates


class FeatureExtractor(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """From recordings to features. The options are those of `enose import`.

    A recording is a file's path, one of `Lab.traces()`, or a data frame or an array with a column
    for each sensor. `window_s` is how much to use after each onset, if not all that they share.
    """

    def __init__(
        self,
        *,
        method: MethodName = "learned",
        window_s: float | None = None,
        rate_hz: float | None = None,
        baseline_s: float | None = None,
        channels: str | None = None,
        signal: SignalKind | None = None,
        decimal: str | None = None,
        transpose: bool = False,
        unchecked: bool = False,
    ) -> None:
        self.method, self.window_s = method, window_s
        self.rate_hz, self.baseline_s, self.channels = rate_hz, baseline_s, channels
        self.signal, self.decimal = signal, decimal
        self.transpose, self.unchecked = transpose, unchecked

    def fit(self, X: Any, y: Any = None) -> Self:
        self.method_ = checked(Method, name=self.method)
        if self.window_s is not None and not self.window_s > 0:
            raise ValueError(f"window_s must be above 0, not {self.window_s}")
        setups = [setup for _, _, setup in self._read(X, Config().setup())]
        without = tuple(sorted({n for setup in setups for n in setup.without}))
        self.setup_ = msgspec.structs.replace(setups[0], without=without)
        self.window_s_ = self.window_s or window_s(setups)
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.array([self._features(*each) for each in self._read(X, self.setup_)])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        check_is_fitted(self)
        return np.array(features.feature_names(self.setup_, self.method_, self.window_s_), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _read(self, X: Any, usual: Setup) -> Iterator[tuple[str, Trace, Setup]]:
        if isinstance(X, str | DataFrame) or not (isinstance(X, Collection) and len(X)):
            raise ValueError("give a list of recordings, such as a manifest's column of files")
        given = {k: v for k, v in self.get_params().items() if k not in ("method", "window_s")}
        options = checked(ImportOptions, usual=usual, **given)
        for n, item in enumerate(X, 1):
            if isinstance(item, frames.Traced):
                yield f"run {item.result.id[:8]}", item.trace, item.setup
            elif isinstance(item, str | Path):
                yield str(item), *read_recording(Path(item), options)[:2]
            else:
                yield (name := f"recording {n}"), *frames.recording_in(item, options, name)[:2]

    def _features(self, name: str, trace: Trace, setup: Setup) -> Floats:
        method, window = self.method_, self.window_s_
        setup = msgspec.structs.replace(setup, without=self.setup_.without)
        if reason := mismatch([self.setup_], setup, method) or checks.unusable(trace, setup):
            raise EnoseError(f"{name}: {reason}")
        if method.traits.timed and not covers(trace.time_s[-1] - onset_s(trace, setup), window):
            remedy = f"leave it out, or set window_s={setup.span_s:g}"
            raise EnoseError(f"{name}: {too_short(window)}; {remedy}")
        if doubt := checks.problem(trace, setup):
            _warn(f"{name} would be invalid: {doubt}")
        return features.extract(trace, setup, method, window)


def _predictions(classifier: Classifier, unfit: str, rows: Floats) -> Iterator[Prediction]:
    if unfit:
        _warn(f"the classifier is not fit for some rows' unit, as {unfit}")
    assert classifier.model  # only an empty library has none
    return classifier.model.predict_many(rows)


def _assessments(classifier: Classifier, unfit: str, rows: Floats) -> Iterator[Assessment]:
    return (found.unfit_as(unfit) if unfit else found for found in classifier.assess_many(rows))


def _apart(X: Any, **given: Any) -> tuple[Any, dict[str, Any]]:
    """The features, and what is said of each row. An argument comes before a column."""
    X, said = frames.split(X) if isinstance(X, DataFrame) else (X, {})
    return X, said | {key: value for key, value in given.items() if value is not None}


def _level(significance: float) -> float:
    return checked(Method, significance=significance).significance


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=3)
