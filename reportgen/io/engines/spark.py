"""Apache Spark, for a table that has outgrown one machine. Only sums and samples come back to the driver."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from pickle import PicklingError
from typing import Any

import narwhals as nw
import pyarrow as pa
from pyspark.errors import PySparkPicklingError, PythonException
from pyspark.sql import SparkSession, functions
from pyspark.sql.pandas.types import from_arrow_schema

from reportgen.errors import InputError
from reportgen.io.engines import ROW, Change, Lazy, lazily


def table(name: str) -> Any:
    """The session is the active one, or else the one that Spark's own configuration describes."""
    return SparkSession.builder.getOrCreate().table(name)


def numbered(native: Any) -> Lazy:
    """Persisted, so that every pass sees the same rows under the same numbers."""
    return lazily(native.withColumn(ROW, functions.monotonically_increasing_id()).persist())


def kept(frame: Lazy) -> Lazy:
    return lazily(frame.to_native().persist())


def from_arrow(table: pa.Table, like: Lazy) -> Lazy:
    return lazily(like.to_native().sparkSession.createDataFrame(table))


def fingerprints(frame: Lazy, columns: Sequence[str], beside: Sequence[str] = ()) -> Lazy:
    names = {f"c{index}": nw.col(name) for index, name in enumerate(columns)}
    # The hash passes over nulls, so (1, null) would equal (null, 1) without the flags.
    parts = [part for name in names for part in (functions.col(name), functions.isnull(name))]
    return lazily(
        frame.select(*beside, **names).to_native().select(*beside, functions.xxhash64(*parts).alias("fingerprint"))
    )


def content_hash(frame: Lazy) -> str:
    """There is no one file to hash, so this covers the schema and the sum of the rows' hashes, in any order."""
    schema = {name: str(dtype) for name, dtype in frame.collect_schema().items() if name != ROW}
    rows = fingerprints(frame, list(schema)).to_native()
    summary = rows.select(
        functions.count("*"), functions.sum(functions.col("fingerprint").cast("decimal(38,0)"))
    ).first()
    return hashlib.sha256(repr((schema, tuple(summary))).encode()).hexdigest()


def _each(change: Change, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        if batch.num_rows:
            yield from change(pa.table(batch)).cast(schema).to_batches()


def mapped(frame: Lazy, change: Change, schema: pa.Schema) -> Lazy:
    try:
        kinds = from_arrow_schema(schema, prefer_timestamp_ntz=True)
        result = frame.to_native().mapInArrow(partial(_each, change, schema), kinds).persist()
        result.count()
    except (PicklingError, PySparkPicklingError, PythonException) as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith(("\t", " ", "JVM"))]
        _, is_refusal, refusal = lines[-1].partition("InputError: ")
        message = (
            f"Spark's executors could not work on the rows ({lines[-1]}). They need reportgen and the model's library, "
            "and the model must pickle. Otherwise score the table in Spark and name that column in `model.score`."
        )
        raise InputError(refusal if is_refusal else message) from None
    return lazily(result)
