"""Both functions beside Flink and Spark.

The functions get full Lambda events from four partitions through the Runtime API, and write to
MinIO and ministack. Only their own CPU counts. Speed is records per CPU-second, marginal between
two sizes. Each size runs twice, and the faster run counts. Every engine's rows are checked.
"""

import argparse
import io
import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import fastavro
import inputs
import workloads
from cells import CELLS, Cell, real_cells
from check import check_output
from files import DATA, Result
from harness.events import batches
from harness.readers import download
from jvm_peers import PEERS, Jvm, Peer
from stage import Deploy, local_aws, values

USUAL_CELLS = ("small json to json", "wide json to passthrough")

# Takes a number of records and the folder to write, and gives CPU-seconds.
Run = Callable[[int, Path], float]


def marginal_speed(cell: Cell, run: Run) -> float:
    fewer, more = cell.workload.sizes
    seconds: dict[int, list[float]] = {fewer: [], more: []}
    # In this order, a JVM has compiled its hot code by the second run of each.
    for count in (more, fewer, more, fewer):
        lines = cell.workload.lines(DATA, count)
        folder = Path(tempfile.mkdtemp(dir=DATA, prefix="run-"))
        seconds[count].append(run(count, folder / "out"))
        check_output(cell, lines, folder / "out")
        shutil.rmtree(folder)
    return (more - fewer) / (min(seconds[more]) - min(seconds[fewer]))


def on_functions(cell: Cell, deploy: Deploy) -> Result:
    peaks = []

    def run(count: int, output: Path) -> float:
        site = deploy(cell.job())
        for event in batches(values(cell, count), partitions=4, topic="bench"):
            site.ingest.invoke(event)
        site.flush()
        both = (site.ingest, site.rollover)
        seconds = sum(function.cpu_seconds() for function in both)
        peaks.append(max(function.peak_rss_bytes() for function in both))
        download(site.s3, site.output, output)
        site.close()
        return seconds

    return Result(marginal_speed(cell, run), max(peaks))


def drop_null_branch(file: Path) -> None:
    """Flink's schema is a union of null and the row, which the check's reader refuses."""
    rows = fastavro.reader(io.BytesIO(file.read_bytes()))
    with file.open("wb") as rewritten:
        fastavro.writer(rewritten, rows.writer_schema[1], rows)


def on_peer(cell: Cell, peer: Peer) -> Result | None:
    """Neither can write text with zstd, and a file of Avro blocks is the cell of Avro records."""
    if (cell.codec == "zstd" and cell.sink in ("json", "raw")) or cell.source == "avro-blocks":
        return None
    # Flink refuses TIMESTAMP_LTZ in Avro files, whatever its options say.
    has_avro_instants = "avro" in (cell.source, cell.sink) and cell.workload.time_kind == "iso"
    if peer.name == "Flink" and has_avro_instants:
        return None

    def run(count: int, output: Path) -> float:
        source = inputs.as_file(cell, cell.workload.lines(DATA, count))
        seconds = jvm.run(peer.task(cell, source, output))
        if (peer.name, cell.sink) == ("Flink", "avro"):
            for file in output.glob("*/*/part-*"):
                drop_null_branch(file)
        return seconds

    with closing(Jvm(peer)) as jvm:
        return Result(marginal_speed(cell, run), jvm.peak_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run functions", description=__doc__)
    parser.add_argument("--all", action="store_true", help="every cell, not only the usual two")
    parser.add_argument("--cell", action="append", help="only the cells with these names")
    parser.add_argument("--engine", action="append", choices=["silt", "Flink", "Spark"])
    parser.add_argument("--real", type=Path, help="a file of JSON lines, for two more cells")
    parser.add_argument("--real-time", default="properties.time", help="its epoch-ms field")
    options = parser.parse_args()
    real = real_cells(workloads.real(options.real, options.real_time)) if options.real else []
    names = options.cell or [*USUAL_CELLS, *(cell.name for cell in real)]
    engines = options.engine or ["silt", "Flink", "Spark"]

    print("Thousands of records per CPU-second, and peak memory.\n")
    print("| Cell | Both functions | Flink | Spark | Over Flink | Over the faster |")
    print("|---" * 6 + "|")
    for cell in (cell for cell in CELLS + real if options.all or cell.name in names):
        own = None
        if "silt" in engines:
            with local_aws() as deploy:
                own = on_functions(cell, deploy)
        flink, spark = (on_peer(cell, peer) if peer.name in engines else None for peer in PEERS)
        faster = max(flink, spark, key=lambda it: it.records_per_second if it else 0)
        leads = [
            own and peer and f"{own.records_per_second / peer.records_per_second:.1f}x"
            for peer in (flink, faster)
        ]
        shown = " | ".join(str(it or "-") for it in (own, flink, spark, *leads))
        print(f"| {cell.name} | {shown} |", flush=True)


if __name__ == "__main__":
    main()
