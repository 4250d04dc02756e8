"""Fit and score credit default models on a logitd server, from pandas or polars."""

from typing import TYPE_CHECKING

from ._client import Client
from ._documents import Dataset, Document, Model
from ._errors import Error

if TYPE_CHECKING:
    from ._classifier import Classifier as Classifier

__all__ = ["Client", "Dataset", "Document", "Error", "Model"]


def __getattr__(name: str) -> object:
    # scikit-learn is optional, and slow to import.
    if name == "Classifier":
        from ._classifier import Classifier

        return Classifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
