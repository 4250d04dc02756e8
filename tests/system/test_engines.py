"""Each SQL dialect and PMML give the service's answers in the engines themselves, on awkward synthetic rows."""

import os
import runpy
import sqlite3
from random import Random

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot
from jpmml_evaluator import make_evaluator
from pyspark.sql import SparkSession
from pytest import approx
from servers import BINARY, ROOT
from zetasql import api as zetasql
from zetasql import types as zetasql_types

ODD_LEVEL = 'it\'s a \\ "job"; -- `x` ${env:HOME} É\n2'
ODD_NAME = "a 'b' \"c\" `d`.e"
POLICY = {"points": {}, "cutoff": 0.3, "grades": [{"name": "A'1", "below": 0.2}, {"name": "B"}]}
DERIVE = {
    "ratio": "debt / income",
    "size": "least(ln(debt * income), 30, sqrt(income) - cards)",
    "tenure": "days_between(opened, '2024-03-01')",
    "band": f"CASE WHEN NOT (cards BETWEEN 2 AND 7 OR `{ODD_NAME.replace('`', '``')}` = 'RENT') THEN 'x' ELSE 'y' END",
    "total": "coalesce(debt + income, 0)",
}
CODES = {"debt": "R1", "ratio": "R1", "cards": "it's"}
KINDS = {
    "plain": {"l2": 1e-3},
    "scorecard": {"scorecard": {"round": True, "keep": [*DERIVE]}, "categorical": ["cards"], "unseen": "average"},
    "curves": {"curves": {"pairs": [["ratio", ODD_NAME], ["cards", "rate"]]}},
}
SEEDS = range(int(os.environ.get("LOGITD_TEST_SEEDS", "1")))
AWKWARD = {
    "income": [None, np.nan, 0, -0.0, -1, -999, 5e-324, 1e-200, 1e200, 1.7e308, np.inf, 9999999],
    "debt": [None, 0, -5.5, 1e-320, 1e200, 1.7e308, -np.inf],
    "cards": [None, -9, -8, 99],
    "rate": [None, "13.5%", " 7 %", "0.2", "20", "1e-1", "1e999", "n/a", "-999", "1d", "0x1", "1_0", "1e5-3"],
    ODD_NAME: [None, "", " RENT\t", ODD_LEVEL.replace("job", "JOB"), "boat", "unknown", "2.0"],
    "opened": [None, "2020-02-29T10:00:00", "2023-02-29", "2100-02-29", "2000-02-29", "2021-13-01", "20200131", "x"]
    + ["202001", "202001.0", "202001.25", "20200131.0", "20200131.5", "45352", "1e8"]
    + ["9999-12-31", "0001-01-01", "1850-03", "2020-03", "-20200131", "99991231"],
}


def book(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": random.lognormal(8, 0.5, rows).round(1),
            "debt": random.lognormal(7, 1, rows).round(2),
            "cards": np.where(random.random(rows) < 0.05, -9, random.integers(0, 14, rows)),
            "rate": [f"{each}%" for each in random.integers(1, 30, rows)],
            ODD_NAME: random.choice(["rent", "own", "2", ODD_LEVEL], rows),
            "opened": (np.datetime64("2015-01-01") + random.integers(0, 3000, rows)).astype(str),
        }
    )
    log_odds = np.log(frame.debt / frame.income) + frame.cards / 8 + (frame[ODD_NAME] == "rent") - 1
    frame["default"] = (random.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(int)
    return frame.assign(income=frame.income.mask(frame.index % 13 == 0), opened=frame.opened.mask(frame.index % 9 == 0))


def awkward_table():
    """The column `debt` holds doubles, `cards` whole numbers, and `rate` and `opened` text."""
    usual = book(60, 1).drop(columns="default")
    rows = usual.astype(object).where(usual.notna(), None).to_dict("records")
    rows += [rows[1] | {name: value} for name, values in AWKWARD.items() for value in values]
    rows += [rows[1] | {"income": each, "debt": each} for each in (1e-200, 1e200, 1.7e308)]
    return pa.Table.from_pylist([row | {"n": at} for at, row in enumerate(rows)])


class Case:
    """A model, a table, and the service's answer for each row."""

    def __init__(self, api, name, table):
        self.api, self.name, self.table = api, name, table
        self.expected = pd.DataFrame([self.answer(row) for row in table.to_pylist()])

    def answer(self, row):
        record = {
            name: str(value) if isinstance(value, float) and not np.isfinite(value) else value
            for name, value in row.items()
        }
        response = self.api.call("POST", f"/v1/models/{self.name}/predict?explain=true", json=record)
        assert response.status_code in (200, 422), response.text
        answer = response.json()
        reasons = [each.get("code", each["feature"]) for each in answer.get("reasons", [])] + [None] * 4
        outputs = {name: answer.get(name) for name in ("probability", "score", "grade", "decision")}
        return outputs | {f"reason_{at + 1}": reasons[at] for at in range(4)}

    def export(self, form="sql", **query):
        response = self.api.call("GET", f"/v1/models/{self.name}/export", params={"format": form} | query)
        assert response.ok, response.text
        return response.text

    def sql(self, dialect):
        return self.export(dialect=dialect, table="loans", explain="true")

    def check(self, names, rows):
        assert list(names) == [*self.table.column_names, *self.expected]
        found = pd.DataFrame(rows, columns=names).sort_values("n")
        for name, expected in self.expected.items():
            if name in ("probability", "score"):
                assert found[name].to_numpy(float) == approx(expected.to_numpy(float), abs=1e-9, rel=1e-12, nan_ok=True)
            else:
                assert list(found[name].fillna("")) == list(expected.fillna("")), name


def wide_case(api):
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.normal(size=(300, 200)).round(3)).add_prefix("x")
    knots = np.linspace(-2, 2, 17)
    document = {
        "intercept": {"estimate": -1},
        "coefficients": [],
        "features": [{"name": name, "type": "number", "nullable": True, "mean_effect": 0} for name in frame],
        "curves": [
            {
                "feature": name,
                "knots": [{"x": x, "log_odds": random.normal(0, 0.1)} for x in knots],
                "missing": {"log_odds": 0.5},
            }
            for name in frame
        ],
    }
    api.json("POST", "/v1/models/wide/versions?promote=true&breaking=true", json=document | POLICY)
    # Missing values contribute alike, so reasons tie.
    rows = frame.head(20).mask(random.random((20, 200)) < 0.02).assign(n=range(20))
    return Case(api, "wide", pa.Table.from_pandas(rows))


def random_number(random, depth):
    """A random expression over the numbers a and b, the text t and the date d."""
    if depth == 0:
        return random.choice(["a", "b", "a", "b", "0", "2", "0.5", "-3", "NULL", "days_between(d, '2020-03-01')"])
    first, second = (random_number(random, random.randrange(depth)) for _ in range(2))
    truth = random_truth(random, depth - 1)
    choices = [f"({first} {sign} {second})" for sign in "+-*/"]
    choices += [f"{name}({first})" for name in ("abs", "ln", "sqrt", "-")]
    choices += [f"{name}({first}, {second})" for name in ("least", "greatest", "coalesce")]
    choices += [truth, f"CASE WHEN {truth} THEN {first} ELSE {second} END", f"CASE {first} WHEN 2 THEN {second} END"]
    return random.choice(choices)


def random_truth(random, depth):
    if depth == 0:
        return random.choice(["(t = 'X')", "(t IN ('y', NULL))", "(t IS NULL)", "(d >= '2020-02-29')", "(t > 'x')"])
    first, second = (random_number(random, random.randrange(depth)) for _ in range(2))
    one, other = (random_truth(random, random.randrange(depth)) for _ in range(2))
    choices = [f"({first} {sign} {second})" for sign in ("=", "<>", "<", ">=")]
    choices += [f"({first} IS NULL)", f"({first} NOT IN (0, 2))", f"({first} BETWEEN 0 AND {second})"]
    return random.choice([*choices, f"({one} AND {other})", f"({one} OR {other})", f"(NOT {one})"])


def expressions_case(api, seed):
    """Each random expression gets a curve that tells its values apart, and a null from all of them."""
    random = Random(seed)
    derived = [{"name": f"f{at}", "expression": random_number(random, 3)} for at in range(12)]
    derived.append({"name": "days", "expression": "days_between(d, '2020-03-01')"})
    knots = [{"x": x, "log_odds": np.arcsinh(x) / 50} for x in (-1e6, -10, 0, 10, 1e6)]
    document = {
        "intercept": {"estimate": 0},
        "coefficients": [],
        "derived": derived,
        "inputs": [
            {"name": "a", "type": "number", "nullable": True, "special": [-9]},
            {"name": "b", "type": "number", "nullable": True},
            {"name": "t", "type": "category", "nullable": True, "levels": ["x", "y"]},
            {"name": "d", "type": "date", "nullable": True, "day_numbers": True},
        ],
        "features": [{"name": each["name"], "type": "number", "nullable": True, "mean_effect": 0} for each in derived],
        "curves": [
            {"feature": each["name"], "knots": knots, "missing": {"log_odds": random.random()}} for each in derived
        ],
    }
    api.json("POST", "/v1/models/expressions/versions?promote=true&breaking=true", json=document | POLICY)
    numbers = [None, 0.0, -0.0, 2.0, 0.5, -3.0, -9.0, 7.25, 1e-300, 1e300, -1.7e308]
    day_numbers = ["20000", "36526", "36585", "43890.75", "43891", "45657", "60000", "60001"]
    columns = {"a": numbers, "b": numbers, "t": [None, "x", "Y"], "d": [None, "2020-02-29", "1999-12-31", *day_numbers]}
    rows = [{name: random.choice(values) for name, values in columns.items()} | {"n": at} for at in range(60)]
    return Case(api, "expressions", pa.Table.from_pylist(rows))


@pytest.fixture(scope="module", params=[*KINDS, "wide", *SEEDS])
def case(api, request):
    if request.param in SEEDS:
        return expressions_case(api, request.param)
    if request.param == "wide":
        return wide_case(api)
    dataset = api.upload(book(1500, 0), missing=["-999", "unknown"])
    api.fit(dataset, request.param, derive=DERIVE, reason_codes=CODES, **POLICY, **KINDS[request.param])
    case = Case(api, request.param, awkward_table())
    assert 5 < case.expected.probability.isna().sum() < 55
    return case


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def rows_of(table):
    return [list(row.values()) for row in table.to_pylist()]


def check_cursor(case, cursor):
    case.check([column[0] for column in cursor.description], cursor.fetchall())


def check_portable(case, database):
    found = [row[-1] for row in database.execute(case.export(table="loans")).fetchall()]
    assert np.array(found, float) == approx(case.expected.probability.to_numpy(float), abs=1e-9, nan_ok=True)


def test_sqlite(case):
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE loans ({', '.join(map(quoted, case.table.column_names))})")
    database.executemany(f"INSERT INTO loans VALUES ({', '.join('?' * case.table.num_columns)})", rows_of(case.table))
    check_cursor(case, database.execute(case.sql("sqlite")))
    check_portable(case, database)


def test_postgresql(case, postgres):
    types = {pa.float64(): "double precision", pa.int64(): "integer", pa.string(): "text"}
    columns = ", ".join(f"{quoted(field.name)} {types[field.type]}" for field in case.table.schema)
    with psycopg.connect(postgres.url) as database:
        database.execute(f"SET jit = off; CREATE TEMPORARY TABLE loans ({columns})")
        with database.cursor().copy("COPY loans FROM STDIN") as copy:
            for row in rows_of(case.table):
                copy.write_row(row)
        check_cursor(case, database.execute(case.sql("postgres")))
        if "rate" in case.table.column_names:
            # The query without a dialect cannot keep PostgreSQL from failing on such text.
            database.execute("UPDATE loans SET rate = 'x' WHERE rate = '1e999'")
        found = sorted((row[-2], row[-1]) for row in database.execute(case.export(table="loans")))
        expected = case.expected.probability.to_numpy(float)
        assert np.array([probability for _, probability in found], float) == approx(expected, abs=1e-9, nan_ok=True)


def test_duckdb(case):
    database = duckdb.connect()
    database.register("loans", case.table)
    check_cursor(case, database.execute(case.sql("duckdb")))


@pytest.fixture(scope="module")
def spark():
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1")
    # The queries run once each, so the quick compiler alone is the faster.
    builder = builder.config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    session = builder.config("spark.sql.shuffle.partitions", "2").getOrCreate()
    yield session
    session.stop()


def test_spark(case, spark, tmp_path):
    pq.write_table(case.table, tmp_path / "loans.parquet")
    spark.read.parquet(str(tmp_path / "loans.parquet")).createOrReplaceTempView("loans")
    scored = spark.sql(case.sql("spark"))
    case.check(scored.columns, [list(row) for row in scored.collect()])


def test_pmml(case, tmp_path):
    (tmp_path / "model.pmml").write_text(case.export("pmml"))
    evaluator = make_evaluator(str(tmp_path / "model.pmml")).verify()
    compared = 0
    for row, expected in zip(case.table.to_pylist(), case.expected.probability, strict=True):
        # PMML takes a percentage as a fraction, and has no NaN.
        rate = row.get("rate")
        if rate is not None and not rate.endswith("%") or row.get("income") != row.get("income"):
            continue
        record = row | ({"rate": float(rate.strip("% ") + "e-2")} if rate else {})
        found = evaluator.evaluate(record).get("probability")
        assert (np.nan if found is None else found) == approx(expected, abs=1e-9, nan_ok=True), row
        compared += 1
    assert compared >= 20


def run_in_zetasql(query, table):
    """ZetaSQL is BigQuery's analyser, with a slow reference evaluator. The query finds `table` as `loans`."""
    kinds = {pa.float64(): "TYPE_DOUBLE", pa.int64(): "TYPE_INT64", pa.string(): "TYPE_STRING"}
    described = zetasql.TableBuilder("loans")
    for field in table.schema:
        described.add_column(field.name, zetasql_types.TypeKind[kinds[field.type]])
    language = zetasql_types.LanguageOptions.maximum_features()
    language.product_mode = zetasql_types.ProductMode.PRODUCT_EXTERNAL
    functions = zetasql_types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = zetasql.CatalogBuilder("test").add_table(described.build()).with_builtin_functions(functions)
    builder = zetasql.PreparedQuery.builder().set_sql(query).set_catalog(catalog.build())
    builder.set_analyzer_options(zetasql_types.AnalyzerOptions(language_options=language))
    with builder.set_table_content({"loans": zetasql.create_table_content(rows_of(table))}).prepare() as prepared:
        rows = [
            [cell.to_proto().ListFields() for cell in row.cell] for row in prepared.execute().content.table_data.row
        ]
        names = [column.name for column in prepared.columns]
    return names, [[fields[0][1] if fields else None for fields in row] for row in rows]


def test_bigquery(case):
    if case.name == "wide" and not os.environ.get("LOGITD_TEST_LONG"):
        pytest.skip("the reference evaluator takes long over 200 curves")
    case.check(*run_in_zetasql(case.sql("bigquery"), case.table))


def test_bigquery_tells_a_decimal_from_text_that_could_have_thousands(api):
    with_commas = book(300, 0)[["debt", "default"]].to_csv(sep=";", decimal=",", index=False)
    api.fit(api.json("POST", "/v1/datasets", data=with_commas)["id"], "comma")
    expected = approx(api.probabilities(pd.DataFrame({"debt": [7.125]}), "comma")[0])
    query = api.call("GET", "/v1/models/comma/export?format=sql&dialect=bigquery").text
    for kind, answer in [("NUMERIC", expected), ("BIGNUMERIC", expected), ("FLOAT64", expected), ("STRING", None)]:
        typed = f"WITH records AS (SELECT CAST(debt AS {kind}) AS debt FROM loans) SELECT probability FROM ({query})"
        assert run_in_zetasql(typed, pa.table({"debt": ["7.125"]}))[1] == [[answer]], kind


def test_snowflakes_query_parses_and_keeps_names_and_levels_whole(case):
    (query,) = sqlglot.parse(case.sql("snowflake"), "snowflake")
    assert [name.lower() for name in query.named_selects[1:]] == list(case.expected)
    if case.name in KINDS:
        assert ODD_LEVEL in {each.this for each in query.find_all(sqlglot.exp.Literal)}


def test_typed_columns_are_read_as_the_service_reads_them_in_parquet(api, postgres, spark, tmp_path):
    """Single precision at the edges of bins, decimals, dates and timestamps."""
    options = {"edges": {"debt": [0.1, 0.7, 1100.3]}, "keep": ["debt", "tenure"]}
    derive = {"tenure": "days_between(opened, applied) + income"}
    rows = book(1500, 0).assign(applied="2024-03-01", debt=np.resize([0.05, 0.1, 0.7, 1100.3], 1500))
    api.fit(rows, "typed", derive=derive, features=["debt", "tenure"], scorecard=options)
    rows = rows.dropna().head(40)[["debt", "income", "opened", "applied"]]
    expected = approx(api.probabilities(rows, "typed"), abs=1e-9)
    types = {"debt": "FLOAT4", "income": "DECIMAL(12, 2)", "opened": "DATE", "applied": "TIMESTAMP"}
    casts = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in types.items())
    values = ", ".join(str(row) for row in rows.itertuples(index=False, name=None))
    view = f"CREATE TEMPORARY VIEW records AS SELECT {casts} FROM (VALUES {values}) AS given ({', '.join(types)})"

    def query(dialect):
        return api.call("GET", "/v1/models/typed/export", params={"format": "sql", "dialect": dialect}).text

    with psycopg.connect(postgres.url) as in_postgresql, duckdb.connect() as in_duckdb:
        in_postgresql.execute("SET DateStyle = 'German'")
        for dialect, database in [("postgres", in_postgresql), ("duckdb", in_duckdb)]:
            database.execute(view)
            assert [row[4] for row in database.execute(query(dialect)).fetchall()] == expected
    spark.sql(view.replace("FLOAT4", "FLOAT"))
    assert [row.probability for row in spark.sql(query("spark")).collect()] == expected


def test_a_model_of_postgresqls_own_csv_scores_the_table_that_it_came_from(api, postgres):
    rows = "(true, true), (true, true), (true, true), (true, false), (false, true), (false, false)"
    with psycopg.connect(postgres.url) as database:
        database.execute(f'CREATE TEMPORARY TABLE records AS SELECT * FROM (VALUES {rows}) AS v ("Rents", "default")')
        with database.cursor().copy("COPY records TO STDOUT (FORMAT csv, HEADER)") as copy:
            api.fit(api.json("POST", "/v1/datasets", data=b"".join(copy))["id"], "copied")
        expected = approx([0.75] * 4 + [0.5] * 2)
        query = api.call("GET", "/v1/models/copied/export?format=sql&dialect=postgres").text
        assert [row[-1] for row in database.execute(query)] == expected
        database.execute('ALTER TABLE records RENAME "Rents" TO rents')
        query = api.call("GET", "/v1/models/copied/export?format=sql&dialect=postgres&names=lower").text
        assert [row[-1] for row in database.execute(query)] == expected


def test_snowflake_can_name_the_columns_that_pandas_wrote(api):
    export = "/v1/models/demo/export?format=sql&dialect=snowflake"
    assert 'records."INCOME"' in api.call("GET", export).text
    assert 'records."income"' in api.call("GET", export + "&names=exact").text


def test_the_spark_example_runs(api, spark, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(BINARY.parent), prepend=os.pathsep)
    monkeypatch.setenv("LOGITD_URL", api.url)
    runpy.run_path(ROOT / "examples/spark_round_trip.py")["round_trip"](spark, tmp_path, 4000)
    scored = pd.read_parquet(tmp_path / "scored")
    assert len(scored) == 4000 and set(scored.decision) == {"approve", "decline"}
    inputs = scored[["balance", "credit_limit", "late_payments", "housing"]]
    assert scored.probability.to_numpy() == approx(api.probabilities(inputs, "spark-example"), abs=1e-9)
