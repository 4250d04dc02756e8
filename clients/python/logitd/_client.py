"""Calls to a server. Options are passed on as they are, so the service's documentation holds for them."""

import json
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal, TypeAlias
from urllib.parse import quote, urlsplit

import pyarrow as pa
import pyarrow.parquet
import requests
from requests.adapters import HTTPAdapter, Retry
from tqdm import tqdm

from ._documents import Dataset, Document, Model
from ._errors import Error
from ._frames import ArrowFile, Frame, from_arrow, library_of, to_arrow

Data: TypeAlias = Frame | os.PathLike[str] | Dataset | str
"""A frame or a `Path` to upload, or else a dataset that is there: itself, its id or its name."""

Explain: TypeAlias = bool | Literal["reasons"]

CONNECT_SECONDS = 10
PROGRESS_SECONDS = 0.25


class Client:
    """A logitd server. `url` and `key` default to the variables LOGITD_URL and LOGITD_KEY, as in the command line."""

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        url = url or os.environ.get("LOGITD_URL", "http://127.0.0.1:8080")
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        self._session = requests.Session()
        self._session.trust_env = urlsplit(self.url).hostname not in ("localhost", "127.0.0.1", "::1")
        # Only reading is tried again. A fit then outlasts the restart of a replica.
        retry = Retry(3, allowed_methods=["GET"], status_forcelist=[429, 502, 503], backoff_factor=0.5)
        retry.raise_on_status = False
        self._session.mount(self.url, HTTPAdapter(max_retries=retry))
        if key := key or os.environ.get("LOGITD_KEY"):
            self._session.headers["Authorization"] = f"Bearer {key.strip()}"

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def upload(self, data: Frame | os.PathLike[str] | str, name: str | None = None, **reading: Any) -> Dataset:
        """Stores a frame, or a file in any format that logitd reads. `reading` has overrides, such as `missing`."""
        with _body(data) as body:
            response = self._send("POST", "datasets", body=body, query={"name": name, **reading})
        return Dataset(response.json(), library_of(data))

    def fit(self, name: str, data: Data, target: str, *, progress: bool = True, **options: Any) -> Model:
        """Adds a version to the model `name`, and waits for it. An interrupt cancels the job."""
        dataset = self._dataset(data)
        try:
            job = self.call("POST", "models", name, "fit", json={"dataset": dataset, "target": target, **options})
            job = self._wait(job, progress)
        except BaseException:
            self._discard(dataset, data)
            raise
        return self._model(self.call("GET", "models", f"{name}@{job['version']}"), data)

    def predict(self, model: Model | str, frame: Frame, *, explain: Explain = False, monitor: bool = False) -> Frame:
        """A row for each row of the frame, under the same index. One that cannot be scored says why in `error`."""
        query = {"explain": explain, "monitor": monitor, "format": "parquet"}
        response = self._send("POST", "models", _ref(model), "predict", "file", body=rows_to_score(frame), query=query)
        if refused := int(response.headers["logitd-rows-refused"]):
            warnings.warn(f"{refused} of {len(frame)} rows were not scored; the column error says why", stacklevel=2)
        return from_arrow(pa.parquet.read_table(pa.BufferReader(response.content)), like=frame)

    def predict_records(
        self,
        model: Model | str,
        records: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        explain: Explain = False,
        monitor: bool = True,
    ) -> Document:
        """Scores a record or a list of them as live traffic, as an application would. Any bad record is an error."""
        answer = self.call("POST", "models", _ref(model), "predict", json=records, explain=explain, monitor=monitor)
        return Document(answer, library_of(records))

    def evaluate(self, model: Model | str, data: Data, **options: Any) -> Document:
        """Measures a version on other rows. A frame or a file is deleted from the server afterwards."""
        dataset = self._dataset(data)
        try:
            answer = self.call("POST", "models", _ref(model), "evaluate", json={"dataset": dataset, **options})
        finally:
            self._discard(dataset, data)
        return Document(answer, library_of(data))

    def revise(self, model: Model | str, **options: Any) -> Model:
        """Makes a new version with no refit, such as one with a `cutoff`."""
        return self._model(self.call("POST", "models", _ref(model), "revise", json=options))

    def promote(self, model: Model | str, alias: str = "live", **options: Any) -> None:
        """Makes a version such as `credit@3` live, or gives it another alias. Promoting an older one rolls back."""
        version = model if isinstance(model, Model) else self.model(model)
        self.call("PUT", "models", version["name"], "aliases", alias, json={"version": version["version"], **options})

    def model(self, ref: str) -> Model:
        """The version that `credit`, `credit@3` or `credit@challenger` names now."""
        return self._model(self.call("GET", "models", ref))

    def export(self, model: Model | str, **options: Any) -> str:
        """A version as JSON, or in another `format`."""
        return self._send("GET", "models", _ref(model), "export", query=options).content.decode()

    def call(self, method: str, *path: str, json: object = None, **query: Any) -> Any:
        """Any route under /v1, such as `call("GET", "models", "credit", "drift", days=7)`. Returns its JSON."""
        response = self._send(method, *path, body=None if json is None else _as_json(json), query=query)
        return response.json() if response.content else None

    def _send(
        self, method: str, *path: str, body: Any = None, query: Mapping[str, Any] | None = None
    ) -> requests.Response:
        url = "/".join([self.url, "v1", *(quote(segment, safe="@") for segment in path)])
        params = {name: _parameter(value) for name, value in (query or {}).items()}
        try:
            response = self._session.request(
                method, url, params=params, data=body, timeout=(CONNECT_SECONDS, None), allow_redirects=False
            )
        except requests.RequestException as cause:
            raise Error("unavailable", f"cannot reach {self.url}; start `logitd serve`, or check the URL") from cause
        if response.status_code < 300:
            return response
        if response.headers.get("content-type") == "application/problem+json":
            raise Error.from_problem(response.json())
        code = "unavailable" if response.status_code >= 500 else "malformed_request"
        raise Error(code, f"the server answered {response.status_code}; check that {self.url} is a logitd server")

    def _model(self, fields: Mapping[str, Any], data: object = None) -> Model:
        def report() -> str:
            return self._send("GET", "models", f"{fields['name']}@{fields['version']}", "report").content.decode()

        return Model(fields, library_of(data), report)

    def _dataset(self, data: Data) -> Dataset | str:
        return data if isinstance(data, Dataset | str) else self.upload(data)

    def _discard(self, dataset: Dataset | str, data: Data) -> None:
        """Deletes a dataset that was uploaded only for one call, if the key may."""
        if isinstance(dataset, Dataset) and dataset is not data:
            with suppress(Error):
                self.call("DELETE", "datasets", dataset.id)

    def _wait(self, job: dict[str, Any], progress: bool) -> dict[str, Any]:
        # A fit cannot know how many steps it will take, so the bar has no end.
        with tqdm(desc=job["model"], unit=" steps", disable=not progress, leave=False, delay=PROGRESS_SECONDS) as bar:
            try:
                while job["state"] in ("queued", "running"):
                    job = self.call("GET", "jobs", job["id"], wait=PROGRESS_SECONDS)
                    step = job["progress"]
                    bar.set_postfix_str(f"loss {step['loss']:.6f}" if step else job["state"], refresh=False)
                    bar.update(step["iteration"] - bar.n if step else 0)
            except KeyboardInterrupt:
                with suppress(Error):
                    self.call("POST", "jobs", job["id"], "cancel")
                raise
        if job["state"] == "cancelled":
            raise Error("conflict", f"job {job['id']} was cancelled")
        if job["state"] == "failed":
            raise Error.from_problem(job["error"])
        return job


def rows_to_score(frame: Frame) -> ArrowFile:
    """The service leaves out a row with no value at all, which would shift the later answers. So each gets one."""
    table = to_arrow(frame)
    return ArrowFile(table.append_column("logitd.row", pa.repeat(pa.scalar(1, pa.int8()), table.num_rows)))


@contextmanager
def _body(data: Frame | os.PathLike[str] | str) -> Iterator[object]:
    if isinstance(data, os.PathLike | str):
        with open(data, "rb") as file:
            yield file
    else:
        yield ArrowFile(to_arrow(data))


def _ref(model: Model | str) -> str:
    return model.ref if isinstance(model, Model) else model


def _parameter(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _as_json(value: object) -> bytes:
    return json.dumps(_plain(value)).encode()


def _plain(value: Any) -> Any:
    """As JSON can hold it. pandas writes an unknown value as NaN, NaT or NA, where the service takes null."""
    if isinstance(value, Model):
        return value.ref
    if isinstance(value, Dataset):
        return value.id
    if isinstance(value, Mapping):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple | set):
        return [_plain(each) for each in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, str | int | float | None):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
