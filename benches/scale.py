"""Fits from folders of Parquet parts, as Spark writes them."""

import functools
import mmap
import os
import statistics
import subprocess
import time
from pathlib import Path

from books import book
from harness import BINARY, FOLDER, Server, logitd, seconds, show

COLUMNS = 20
PARTS = 10
LIMIT = "--memory-limit=512MiB"


@functools.cache
def write_parts(rows: int, seed: int) -> Path:
    folder = FOLDER / f"parts-{rows}-{seed}"
    folder.mkdir()
    for at, part in enumerate(book(rows, COLUMNS, seed=seed).iter_slices(-(-rows // PARTS))):
        part.write_parquet(folder / f"part-{at}.parquet", compression="snappy")
    (folder / "_SUCCESS").touch()
    os.sync()
    return folder


def ten_times(folder: Path) -> Path:
    """Copies of a table have its optimum, so the larger fit can be checked against the smaller."""
    copies = folder.with_name(f"{folder.name}-times-ten")
    copies.mkdir()
    for part in folder.glob("*.parquet"):
        for copy in range(10):
            os.link(part, copies / f"copy-{copy}-{part.name}")
    return copies


def warm_memory(folder: Path) -> None:
    """Touches and frees as much memory as a fit of these parts will take for its files.

    A virtual machine may hand free memory back to its host within seconds, and then pays to have it again. Without
    this, a short fit would reuse the last one's pages and a long one could not, and its size would get the blame.
    """
    length = 3 * sum(part.stat().st_size for part in folder.glob("*.parquet"))
    mmap.mmap(-1, length, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE).close()


class Fits:
    """Times `logitd fit`, which uploads the parts and fits them."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.losses: list[float] = []
        self.peak_mebibytes = 0.0

    def median_seconds(self, folder: Path) -> float:
        found = []
        for _ in range(3):
            warm_memory(folder)
            found.append(seconds(lambda: self.run(folder), runs=1))
            model = self.server.call("GET", "/v1/models/m")
            self.losses.append(model["fit"]["loss"])
            self.server.call("DELETE", f"/v1/datasets/{model['dataset']}")
        return statistics.median(found)

    def run(self, folder: Path) -> None:
        options = ["--url", self.server.url, "--name", "m", "--target", "default", "--promote"]
        arguments = [BINARY, "fit", str(folder), *options]
        with (FOLDER / "output").open("w") as log, subprocess.Popen(arguments, stdout=log, stderr=log) as command:
            while command.poll() is None:
                # The stored table is mapped, and its pages are the kernel's to drop.
                self.peak_mebibytes = max(self.peak_mebibytes, self.server.mebibytes("RssAnon"))
                time.sleep(0.01)
        assert command.returncode == 0, (FOLDER / "output").read_text()


def parts(seed: int, scale: float) -> None:
    rows = int(5e6 * scale)
    small = write_parts(rows, seed)
    large = ten_times(small)
    with logitd(LIMIT) as server:
        fits = Fits(server)
        one = fits.median_seconds(small)
        ten = fits.median_seconds(large)
    assert max(fits.losses) - min(fits.losses) < 1e-9
    times = f"{ten:.1f} s, which is {ten / one:.1f} times the {one:.2f} s of {rows:,} rows"
    print(f"| {10 * rows:,} × {COLUMNS} under 512 MiB | {times} | peak {fits.peak_mebibytes:.0f} MiB |")


def mllib(seed: int, scale: float) -> None:
    """From the parts to a fitted model, on all cores. Spark starts, and warms up on one part, before it is timed."""
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    rows = int(5e6 * scale)
    folder = write_parts(rows, seed)
    with logitd(LIMIT) as server:
        fits = Fits(server)
        ours = fits.median_seconds(folder)

    builder = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1")
    builder = builder.config("spark.ui.showConsoleProgress", "false").config("spark.driver.memory", "4g")
    spark = builder.getOrCreate()
    losses = []

    def fit_in_spark(path: Path) -> None:
        table = spark.read.parquet(str(path))
        assembler = VectorAssembler(inputCols=[name for name in table.columns if name != "default"], outputCol="x")
        model = LogisticRegression(featuresCol="x", labelCol="default").fit(assembler.transform(table))
        losses.append(model.summary.objectiveHistory[-1])

    fit_in_spark(folder / "part-0.parquet")
    warm_memory(folder)
    theirs = seconds(lambda: fit_in_spark(folder), runs=1)
    spark.stop()
    assert abs(losses[-1] - fits.losses[-1]) < 1e-5, (losses, fits.losses)
    show(f"{rows:,} × {COLUMNS} from Parquet parts", ours, "Spark MLlib", theirs)
