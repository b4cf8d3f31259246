"""Apache Spark, for a table that has outgrown one machine. Only sums and samples come back to the driver."""

import hashlib
from collections.abc import Callable, Sequence
from pickle import PicklingError
from typing import Any

import narwhals as nw
import pyarrow as pa
from pyspark.errors import PySparkPicklingError, PythonException
from pyspark.sql import SparkSession, functions, types
from pyspark.sql.pandas.types import from_arrow_schema

from reportgen.errors import InputError, Problem
from reportgen.inputs.engines import ROW, Batches, Lazy, lazily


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


def fingerprints(frame: Lazy, columns: Sequence[str]) -> Lazy:
    names = {f"c{index}": nw.col(name) for index, name in enumerate(columns)}
    # The hash passes over nulls, so (1, null) would equal (null, 1) without the flags.
    parts = [part for name in names for part in (functions.col(name), functions.isnull(name))]
    return lazily(frame.select(**names).to_native().select(functions.xxhash64(*parts).alias("fingerprint")))


def content_hash(frame: Lazy) -> str:
    """There is no one file to hash, so this covers the schema and the sum of the rows' hashes, in any order."""
    schema = {name: str(dtype) for name, dtype in frame.collect_schema().items() if name != ROW}
    rows = fingerprints(frame, list(schema)).to_native()
    summary = rows.select(
        functions.count("*"), functions.sum(functions.col("fingerprint").cast("decimal(38,0)"))
    ).first()
    return hashlib.sha256(repr((schema, tuple(summary))).encode()).hexdigest()


def extend(frame: Lazy, add: Callable[[Batches], Batches], added: pa.Schema) -> Lazy:
    native = frame.to_native()
    schema = types.StructType([*native.schema.fields, *from_arrow_schema(added).fields])
    try:
        extended = native.mapInArrow(add, schema).persist()
        extended.count()
    except (PicklingError, PySparkPicklingError, PythonException) as error:
        cause = [line for line in str(error).splitlines() if line.strip() and not line.startswith(("\t", " ", "JVM"))][
            -1
        ]
        message = (
            f"Spark's executors could not apply the model ({cause}). They need reportgen and the model's "
            "library, and the "
            "model must pickle. Otherwise score the table in Spark and name that column in `model.score`."
        )
        raise InputError(Problem(message, ("model",))) from None
    return lazily(extended)
