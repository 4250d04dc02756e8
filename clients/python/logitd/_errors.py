"""The one exception."""

from collections.abc import Mapping, Sequence
from typing import Any


class Error(Exception):
    """What the service refused. Branch on `code`, and show `detail` to a person. `errors` lists any bad fields."""

    def __init__(self, code: str, detail: str, errors: Sequence[Mapping[str, Any]] = ()) -> None:
        super().__init__(code, detail, errors)
        self.code = code
        self.detail = detail
        self.errors = list(errors)

    @classmethod
    def from_problem(cls, problem: Mapping[str, Any]) -> "Error":
        return cls(problem["code"], problem["detail"], problem.get("errors", ()))

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"
