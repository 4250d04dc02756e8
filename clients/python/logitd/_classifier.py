"""A scikit-learn estimator."""

import warnings
from contextlib import nullcontext, suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _local
from ._client import Client
from ._documents import Dataset, Model
from ._errors import Error
from ._frames import Frame, library_of

TARGET = "logitd_target"
WEIGHT = "logitd_weight"


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes the options of a fit, such as `Classifier(curves={})`. Text and missing values need no encoding.

    With a `url`, each fit adds a version to the server's model `name`, which goes live only with `promote=True`.
    Without one, the `logitd` on the PATH does the work, and the fitted estimator holds its model itself.
    A level that training did not have scores as average, as in the service's own validation, unless `unseen="reject"`.
    """

    def __init__(self, *, url: str | None = None, key: str | None = None, name: str = "sklearn", **options: Any):
        self.url = url
        self.key = key
        self.name = name
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"url": self.url, "key": self.key, "name": self.name, **self._options}

    def set_params(self, **params: Any) -> Self:
        for name in ("url", "key", "name"):
            setattr(self, name, params.pop(name, getattr(self, name)))
        self._options = self._options | params
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame = self._frame(X, reset=True)
        labels = column_or_1d(y, warn=True)
        check_consistent_length(frame, labels, sample_weight)
        if pd.isna(labels).any():
            raise ValueError("y has missing values; leave out the rows without an outcome")
        self.classes_ = np.sort(pd.unique(labels))
        if len(self.classes_) != 2:
            raise ValueError(f"Only binary classification is supported, and y has {len(self.classes_)} classes")

        options = {"unseen": "average", "promote": False, "progress": False} | self._options
        columns = {TARGET: labels.astype(str) if labels.dtype == object else labels}
        if sample_weight is not None:
            columns[WEIGHT] = np.asarray(sample_weight, dtype=float)
            options["weight"] = WEIGHT
        with nullcontext(Client(self.url, self.key)) if self.url else _local.private_server() as client:
            dataset = client.upload(_with_columns(frame, columns))
            try:
                self.model_ = self._fit_dataset(client, dataset, options)
            finally:
                if self.url:
                    with suppress(Error):
                        client.call("DELETE", "datasets", dataset.id)
            self.export_ = client.export(self.model_)
            self.model_.report()
        if self.model_.get("verdict", {}).get("status") == "fail":
            warnings.warn(f"the model fails its checks. {self.model_!r}", stacklevel=2)
        return self

    def _fit_dataset(self, client: Client, dataset: Dataset, options: dict[str, Any]) -> Model:
        """The service knows labels such as bad and good. Of others, the greater means default, as in scikit-learn."""
        try:
            return client.fit(self.name, dataset, TARGET, **options)
        except Error as error:
            if error.code != "invalid_target" or "positive" in options:
                raise
        return client.fit(self.name, dataset, TARGET, positive=self.classes_[1], **options)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        probability = self._predictions(X)["probability"].to_numpy()
        columns = [1 - probability, probability]
        return np.column_stack(columns if self._default_class() == 1 else columns[::-1])

    def predict(self, X: Any) -> NDArray[Any]:
        """The class that means default for a row that the model's `cutoff` declines, or else for one above 0.5."""
        predictions = self._predictions(X)
        if "decision" in predictions.columns:
            defaults = predictions["decision"].to_numpy() == "decline"
        else:
            defaults = predictions["probability"].to_numpy() > 0.5
        default = self._default_class()
        return np.asarray(self.classes_[np.where(defaults, default, 1 - default)])

    def _default_class(self) -> int:
        """The position in `classes_` of the label that means default."""
        first = self.classes_[0]
        return 0 if any(_is_label(first, label) for label in self.model_["positive"]) else 1

    def _predictions(self, X: Any) -> Frame:
        check_is_fitted(self, "model_")
        frame = self._frame(X, reset=False)
        if self.url:
            predictions = Client(self.url, self.key).predict(self.model_, frame)
        else:
            predictions = _local.predict(self.export_, frame)
        refused = np.flatnonzero(np.isnan(predictions["probability"].to_numpy()))
        if len(refused):
            raise Error("invalid_record", f"in row {refused[0]}, {predictions['error'].to_numpy()[refused[0]]}")
        return predictions

    def _frame(self, X: Any, reset: bool) -> Frame:
        """Columns without names are called x0, x1 and so on, or else as they were in the fit."""
        if not hasattr(X, "columns"):
            X = X.toarray() if hasattr(X, "toarray") else X
            X = check_array(X, dtype=None, ensure_all_finite=False)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])
        if library_of(X) == "polars":
            return X.rename(dict(zip(X.columns, names, strict=True)))
        return pd.DataFrame(X, copy=False).set_axis(names, axis="columns").infer_objects()


def _with_columns(frame: Frame, columns: dict[str, Any]) -> Frame:
    return frame.with_columns(**columns) if library_of(frame) == "polars" else frame.assign(**columns)


def _is_label(value: Any, label: str) -> bool:
    """Whether the service's spelling of a label, such as `1` for 1.0 or `true` for True, stands for this value."""
    with suppress(ValueError):
        return float(value) == float(label)
    return str(value).strip().casefold() == label.casefold()
