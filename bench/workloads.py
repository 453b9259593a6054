"""Each workload's columns, its time field, and its records as JSON lines."""

import itertools
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import generate
import pyarrow as pa
import pyarrow.json

INSTANT = pa.timestamp("ms", "UTC")


@dataclass(frozen=True)
class Workload:
    name: str
    schema: pa.Schema
    # A path such as `properties.time`.
    time_field: str
    # `digits` is yyyyMMddHHmmss.
    time_kind: Literal["digits", "iso", "epoch_ms"]
    records: Callable[[int], Iterable[str]]
    # Speed is the difference in records over the difference in CPU time.
    sizes: tuple[int, int]

    def lines(self, folder: Path, count: int) -> Path:
        """Made once. The name changes with the records, so an old file is never taken."""
        sample = zlib.crc32("".join(self.records(20)).encode())
        path = folder / f"{self.name}-{count}-{sample:08x}.jsonl"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            with path.with_suffix(".draft").open("w", encoding="utf-8") as draft:
                draft.writelines(f"{record}\n" for record in self.records(count))
            path.with_suffix(".draft").rename(path)
        return path


def _typed(data_type: pa.DataType, names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, data_type) for name in names.split()]


_GEO = _typed(pa.string(), "country city") + _typed(pa.float64(), "lat lon")
_CONTEXT = [
    *_typed(pa.string(), "ip user_agent locale"),
    *_typed(pa.int32(), "screen_w screen_h"),
    ("geo", pa.struct(_GEO)),
]
_ITEM = [*_typed(pa.string(), "sku name category"), ("price", pa.float64()), ("qty", pa.int32())]
_CLICK = [
    *_typed(pa.string(), "event_id event_type"),
    ("event_time", INSTANT),
    ("user_id", pa.int64()),
    *_typed(pa.string(), "session_id url referrer title"),
    ("context", pa.struct(_CONTEXT)),
    ("items", pa.list_(pa.struct(_ITEM))),
    ("tags", pa.list_(pa.string())),
    ("duration_ms", pa.int64()),
    ("value", pa.float64()),
    ("logged_in", pa.bool_()),
]
_PERSON = _typed(pa.string(), "id name city event_time")
_READING = [("at", pa.int64()), ("device", pa.string())]
_READING += _typed(pa.float64(), " ".join(generate.SENSORS))
_HTTP = [("path", pa.string()), ("status", pa.int32()), ("millis", pa.float64())]
_LOG = [
    ("logged_at", INSTANT),
    *_typed(pa.string(), "level logger host message trace_id stack"),
    ("http", pa.struct(_HTTP)),
]

SMALL = Workload(
    "small", pa.schema(_PERSON), "event_time", "digits", generate.small, (200_000, 1_200_000)
)
WIDE = Workload("wide", pa.schema(_CLICK), "event_time", "iso", generate.wide, (10_000, 80_000))
SPARSE = Workload(
    "sparse", pa.schema(_READING), "at", "epoch_ms", generate.sparse, (15_000, 115_000)
)
# Nothing in silt was tuned to this shape. Keep it so.
LOGS = Workload("logs", pa.schema(_LOG), "logged_at", "iso", generate.logs, (25_000, 200_000))


def real(path: Path, time_field: str) -> Workload:
    """A file of JSON lines with a time in epoch milliseconds, repeated to 10 and 80 MB."""
    lines = path.read_text(encoding="utf-8").splitlines()
    sizes = [megabytes * 10**6 * len(lines) // path.stat().st_size for megabytes in (10, 80)]
    schema = pa.schema(_as_declared(pa.struct(pyarrow.json.read_json(path).schema)))

    def records(count: int) -> Iterable[str]:
        return itertools.islice(itertools.cycle(lines), count)

    return Workload("real", schema, time_field, "epoch_ms", records, (sizes[0], sizes[1]))


def _as_declared(inferred: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(inferred):
        return pa.struct([(field.name, _as_declared(field.type)) for field in inferred])
    if pa.types.is_list(inferred):
        return pa.list_(_as_declared(inferred.value_type))
    return pa.string() if pa.types.is_null(inferred) or pa.types.is_temporal(inferred) else inferred
