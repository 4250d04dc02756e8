"""The service's answers, as they are read in a notebook."""

import json
from collections.abc import Callable, Iterator, Mapping
from html import escape
from typing import Any

from ._frames import Library, from_rows


class Document(Mapping[str, Any]):
    """An answer of the service. `answer["cutoffs"]` is its plain JSON, and `answer.cutoffs` is a frame of the same."""

    def __init__(self, fields: Mapping[str, Any], library: Library) -> None:
        self._fields = fields
        self._library: Library = library

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields:
            raise AttributeError(f"this {type(self).__name__} has no {name!r}")
        value = self._fields[name]
        if isinstance(value, dict):
            return Document(value, self._library)
        if isinstance(value, list) and all(isinstance(row, dict) for row in value):
            return from_rows(value, self._library)
        return value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {_outline(value)}" for name, value in self._fields.items())


def _outline(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > 100 and isinstance(value, list):
        return f"{len(value)} items"
    if len(text) > 100 and isinstance(value, dict):
        return "{" + ", ".join(value) + "}"
    return text


class Dataset(Document):
    """An uploaded table. `columns` shows how each column was read."""

    @property
    def id(self) -> str:
        return str(self["id"])


class Model(Document):
    """One version of a model. A notebook shows its verdict and its report."""

    def __init__(self, fields: Mapping[str, Any], library: Library, report: str | Callable[[], str]) -> None:
        super().__init__(fields, library)
        self._report = report

    @property
    def ref(self) -> str:
        """Such as `credit@3`."""
        return f"{self['name']}@{self['version']}"

    def report(self) -> str:
        """One self-contained page of HTML, as it was when it was first asked for."""
        if callable(self._report):
            self._report = self._report()
        return self._report

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle holds the report itself, and not the key with which to fetch it.
        return Model, (self._fields, self._library, self.report())

    def __repr__(self) -> str:
        verdict = self.get("verdict", {"status": "not checked", "checks": []})
        lines = [f"{self.ref}: {verdict['status']}"]
        for check in verdict["checks"]:
            if check["status"] != "pass":
                lines.append(f"  {check['name']}: {check['status']}. {check['message']}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        # In a frame of its own, the report's styles leave the notebook's alone.
        style = "width: 100%; height: 40rem; border: 1px solid #ccc"
        report = f'<iframe sandbox title="Report" style="{style}" srcdoc="{escape(self.report())}"></iframe>'
        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>{report}'
