"""What is measured: a workload, the form in which it arrives and the form in which it is filed."""

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
from workloads import INSTANT, LOGS, SMALL, SPARSE, WIDE, Workload

_SCALARS = {
    pa.string(): "STRING",
    pa.bool_(): "BOOLEAN",
    pa.int32(): "INT",
    pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE",
    INSTANT: "TIMESTAMP_LTZ(3)",
}


@dataclass(frozen=True)
class Cell:
    workload: Workload
    # `avro` is one record in each Kafka message, and `avro-blocks` a container of many.
    source: Literal["json", "csv", "avro", "avro-blocks"]
    # `raw` keeps each line as it came.
    sink: Literal["json", "raw", "avro", "parquet"]
    codec: Literal["none", "zstd", "snappy"] = "none"

    @property
    def name(self) -> str:
        sink = "passthrough" if self.sink == "raw" else self.sink
        codec = "" if self.codec == "none" else f" ({self.codec})"
        return f"{self.workload.name} {self.source} to {sink}{codec}"

    def job(self) -> str:
        """Reads the topic `bench`, and writes folders such as `dt=2024-09-09/hour=10`."""
        is_raw = self.sink == "raw"
        columns = "payload STRING" if is_raw else _members(self.workload.schema)
        source = f"'format' = '{'raw' if is_raw else self.source.removesuffix('-blocks')}'"
        if self.source == "json" and not is_raw:
            source += ", 'json.timestamp-format.standard' = 'ISO-8601'"
        sink = f"'format' = '{self.sink}'"
        setting = ""
        if self.sink in ("avro", "parquet"):
            option = "avro.codec" if self.sink == "avro" else "parquet.compression"
            sink += f", '{option}' = '{self.codec}'"
        elif self.codec != "none":
            setting = f"SET 'silt.compression' = '{self.codec}';"
        return f"""{setting}
CREATE TABLE topic ({columns}) WITH (
    'connector' = 'kafka', 'topic' = 'bench', 'properties.bootstrap.servers' = '127.0.0.1:9092',
    {source}
);
CREATE TABLE files ({columns}, dt STRING, `hour` STRING) PARTITIONED BY (dt, `hour`) WITH (
    'connector' = 'filesystem', 'path' = 's3://lake/bench', {sink}
);
INSERT INTO files
SELECT *, DATE_FORMAT({self._time()}, 'yyyy-MM-dd'), DATE_FORMAT({self._time()}, 'HH') FROM topic;
"""

    def _time(self) -> str:
        path, kind = self.workload.time_field, self.workload.time_kind
        field = ".".join(f"`{name}`" for name in path.split("."))
        if self.sink == "raw":
            field = f"JSON_VALUE(payload, '$.{path}')"
        if kind == "epoch_ms":
            return f"TO_TIMESTAMP_LTZ(CAST({field} AS BIGINT), 3)"
        if kind == "digits":
            return f"TO_TIMESTAMP({field}, 'yyyyMMddHHmmss')"
        if self.sink == "raw":
            return f"TO_TIMESTAMP({field}, 'yyyy-MM-dd''T''HH:mm:ss.SSS''Z''')"
        return field


def _members(fields: pa.Schema | pa.StructType) -> str:
    return ", ".join(f"`{field.name}` {_flink_type(field.type)}" for field in fields)


def _flink_type(data_type: pa.DataType) -> str:
    if pa.types.is_struct(data_type):
        return f"ROW<{_members(data_type)}>"
    if pa.types.is_list(data_type):
        return f"ARRAY<{_flink_type(data_type.value_type)}>"
    return _SCALARS[data_type]


CELLS = [
    Cell(SMALL, "json", "json"),
    Cell(SMALL, "json", "json", "zstd"),
    Cell(SMALL, "json", "avro", "snappy"),
    Cell(SMALL, "json", "parquet", "snappy"),
    Cell(SMALL, "csv", "json"),
    Cell(SMALL, "csv", "parquet", "snappy"),
    Cell(SMALL, "avro", "parquet", "snappy"),
    Cell(SMALL, "avro-blocks", "parquet", "snappy"),
    Cell(WIDE, "json", "json"),
    Cell(WIDE, "json", "raw"),
    Cell(WIDE, "json", "raw", "zstd"),
    Cell(WIDE, "json", "avro", "snappy"),
    Cell(WIDE, "json", "parquet", "zstd"),
    Cell(WIDE, "avro", "parquet", "zstd"),
    Cell(SPARSE, "json", "parquet", "snappy"),
    Cell(LOGS, "json", "json"),
    Cell(LOGS, "json", "parquet", "zstd"),
]


def real_cells(workload: Workload) -> list[Cell]:
    return [Cell(workload, "json", "raw"), Cell(workload, "json", "parquet", "zstd")]
