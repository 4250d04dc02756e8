"""Files as pandas, pyarrow and openpyxl write them."""

import io
from datetime import date, datetime, timedelta
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from pytest import approx
from servers import Logitd


def parquet(columns, **options):
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def arrow(columns, compression="lz4", **options):
    feather.write_feather(pa.table(columns), buffer := io.BytesIO(), compression=compression, **options)
    return buffer.getvalue()


def arrow_stream(columns):
    table = pa.table(columns)
    with pa.ipc.new_stream(buffer := io.BytesIO(), table.schema) as writer:
        writer.write_table(table, max_chunksize=1)
    return buffer.getvalue()


def workbook(rows, number_format="General"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.active["A2"].number_format = number_format
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def refusal(api, body):
    answer = api.call("POST", "/v1/datasets", data=body).json()
    return answer["code"], answer["detail"]


@pytest.mark.parametrize(
    "write",
    [
        lambda columns: parquet(columns, use_deprecated_int96_timestamps=True),
        arrow,
        lambda columns: arrow(columns, "zstd", chunksize=1),
        arrow_stream,
    ],
)
def test_arrow_types_are_read_as_they_were_meant(api, write):
    columns = {
        "single": pa.array([0.1, -999.9], pa.float32()),
        "decimal": [Decimal("12.30"), None],
        "flag": [True, False],
        "level": pa.array(["a", "b"]).dictionary_encode(),
        "day": [date(2024, 1, 31), None],
        "until": [datetime(9999, 12, 31), datetime(2024, 1, 31, 23)],
        "age": [timedelta(days=1), timedelta(days=2)],
    }
    body = write(columns)
    dataset = api.json("POST", "/v1/datasets?missing=-999.9", data=body)
    values = [["0.1"], ["12.3"], ["true", "false"], ["a", "b"], None, None]
    assert [column.get("values") for column in dataset["columns"]] == values and '"age"' in dataset["notes"][0]
    model = {"intercept": {"estimate": 0}, "coefficients": [{"feature": "single", "estimate": 1}]}
    api.json("POST", "/v1/models/one/versions", json=model)
    scored = api.call("POST", "/v1/models/one/predict/file?keep=until", data=body).text
    assert [line[:10] for line in scored.splitlines()[1:]] == ["9999-12-31", "2024-01-31"]


def test_a_damaged_arrow_file_is_read_whole_or_refused(api):
    columns = {"x": [1.5, 2], "level": pa.array(["a", "b"]).dictionary_encode()}
    for whole in (arrow(columns), arrow_stream(columns)):
        for at in range(16, len(whole), 13):
            assert refusal(api, whole[:at])[0] == "invalid_file"
            changed = api.call("POST", "/v1/datasets", data=whole[:at] + b"\x7f" + whole[at + 1 :])
            assert changed.status_code in (201, 413, 422), at


def test_a_parquet_file_of_an_iceberg_table_is_refused(api):
    table = pa.table({"x": [1, 2]}).replace_schema_metadata({"iceberg.schema": "{}"})
    pq.write_table(table, buffer := io.BytesIO())
    assert "Iceberg" in refusal(api, buffer.getvalue())[1]


def test_a_parquet_page_that_fails_its_checksum_is_refused(api):
    body = parquet(
        {"x": [8971, 7]}, write_page_checksum=True, compression="none", use_dictionary=False, write_statistics=False
    )
    assert refusal(api, body.replace((8971).to_bytes(8, "little"), (8970).to_bytes(8, "little")))[0] == "invalid_file"


def stata(frame, *categories):
    """pandas numbers each column's categories from 0, in their sorted order."""
    frame.astype(dict.fromkeys(categories, "category")).to_stata(buffer := io.BytesIO(), write_index=False)
    return buffer.getvalue()


def scored(api, body):
    return list(pd.read_csv(io.StringIO(api.call("POST", "/v1/models/m/predict/file", data=body).text)).probability)


def loans(levels):
    """One, two and three loans in four default."""
    rows = [(level, "bad" if loan <= at else "good") for at, level in enumerate(levels) for loan in range(4)]
    return pd.DataFrame(rows, columns=["x", "y"])


@pytest.mark.parametrize("levels", [["free", "own", "rent"], ["12", "36", "60"]])
def test_labels_keep_their_meaning_when_a_later_file_numbers_them_afresh(api, levels):
    book = loans(levels)
    later = stata(book[4:], "x", "y")
    for training in (book, api.json("POST", "/v1/datasets", data=stata(book, "x", "y"))["id"]):
        api.fit(training, target="y")
        assert scored(api, later) == approx([0.5] * 4 + [0.75] * 4)
        dataset = api.json("POST", "/v1/datasets", data=later)["id"]
        assert api.json("POST", "/v1/models/m/evaluate", json={"dataset": dataset})["metrics"]["brier"] == approx(
            7 / 32
        )


@pytest.mark.parametrize("levels", [["free", "own", "rent"], ["12", "36", "60"]])
def test_a_model_that_was_fitted_on_codes_goes_on_reading_them(api, levels):
    body = stata(loans(levels), "x", "y")
    codes = api.json("POST", "/v1/datasets?number=x&number=y", data=body)["id"]
    api.fit(codes, target="y", positive="bad", where="x <> 1")
    assert scored(api, body) == approx([0.25] * 4 + [0.5] * 4 + [0.75] * 4)
    labels = api.json("POST", "/v1/datasets", data=body)["id"]
    assert api.json("POST", "/v1/models/m/evaluate", json={"dataset": labels})["metrics"]["brier"] == approx(3 / 16)
    assert api.fit(labels, target="y", positive=1)["positive"] == ["good"]
    by_code = api.call("POST", "/v1/models/m/fit", json={"dataset": labels, "target": "y", "where": "x <> 1"})
    assert "number=x" in by_code.json()["detail"]


def test_a_formula_without_its_result_is_refused_and_padding_is_no_percentage(api):
    code, detail = refusal(api, workbook([["a", "b"], [1, 2], [3, "=B2*2"]]))
    assert code == "invalid_file" and "row 3, column 2" in detail
    dataset = api.json("POST", "/v1/datasets", data=workbook([["a", "b"], [1, 2], [3, 4]], "#,##0.0_%"))
    assert dataset["columns"][0]["values"] == ["1", "3"] and "percent" not in dataset["columns"][0]


def test_small_files_that_expand_are_refused_in_little_memory(tmp_path):
    repeated = pa.DictionaryArray.from_arrays([0] * 5000, ["x" * 900_000])
    sparse = [["a", "b"], *[[1, 2]] * 300, *[{1: 1, 9999: 1}] * 8000]
    with Logitd(tmp_path, "--memory-limit=128MiB", "--max-upload-bytes=200MB") as server:
        assert refusal(server, parquet({"text": repeated}))[0] == "too_large"
        assert refusal(server, arrow({"text": repeated}))[0] == "too_large"
        assert refusal(server, parquet({"text": ["x" * 20_000_000]}))[0] == "too_large"
        zeros = pa.repeat(0.0, 4_000_000)
        whole = {"row_group_size": len(zeros), "data_page_size": 1 << 30, "max_rows_per_page": len(zeros)}
        one_page_each = parquet(dict.fromkeys("abcdef", zeros), use_dictionary=False, compression="zstd", **whole)
        assert "--memory-limit" in refusal(server, one_page_each)[1]
        assert "--memory-limit" in refusal(server, arrow(dict.fromkeys("abcdef", zeros), chunksize=len(zeros)))[1]
        assert "right of the table" in refusal(server, workbook(sparse))[1]
        assert server.status("VmHWM") < 200 * 1024
