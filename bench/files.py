"""`silt run` beside DuckDB and Polars, from local files to hourly folders.

Speed is records per CPU-second, marginal between two sizes, so that start-up does not count. Each
size is run three times in a row, or until it has used three CPU-seconds, and the fastest run
counts. Memory is the peak at the larger size.
"""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import inputs
import peers
import workloads
from cells import CELLS, Cell, real_cells
from check import check_output
from harness import BIN_DIR, ROOT
from measure import Usage, measure

DATA = ROOT / "target/bench"
MAX_RUNS = 3
REPEAT_WITHIN_SECONDS = 3

# Takes the cell, its JSON lines and an empty folder, in which the command must make `out`.
Engine = Callable[[Cell, Path, Path], list[str] | None]


def silt(cell: Cell, lines: Path, folder: Path) -> list[str]:
    (folder / "job.sql").write_text(cell.job())
    command = [BIN_DIR / "silt", "run", folder / "job.sql", *inputs.as_arguments(cell, lines)]
    return [*map(str, command), f"--output={folder / 'out'}", f"--state={folder / 'state'}"]


def peer(command: Engine) -> Engine:
    return lambda cell, lines, folder: command(cell, inputs.as_file(cell, lines), folder / "out")


ENGINES = {"silt": silt, "DuckDB": peer(peers.duckdb_command), "Polars": peer(peers.polars_command)}


@dataclass(frozen=True)
class Result:
    records_per_second: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.records_per_second / 1000:,.0f} ({self.peak_bytes / 10**6:,.0f} MB)"


@cache
def spent_runs() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=DATA, prefix="run-")


@contextmanager
def run_folder() -> Iterator[Path]:
    """Emptied at once but deleted at exit: ext4 is slow to make files just after deleting many."""
    folder = Path(tempfile.mkdtemp(dir=spent_runs().name))
    yield folder
    for file in filter(Path.is_file, folder.rglob("*")):
        os.truncate(file, 0)


def fastest_run(engine: Engine, cell: Cell, count: int) -> Usage | None:
    lines = cell.workload.lines(DATA, count)
    runs: list[Usage] = []
    while True:
        with run_folder() as folder:
            command = engine(cell, lines, folder)
            if command is None:
                return None
            runs.append(measure(command))
            used_seconds = sum(usage.cpu_seconds for usage in runs)
            if len(runs) == MAX_RUNS or used_seconds > REPEAT_WITHIN_SECONDS:
                check_output(cell, lines, folder / "out")
                return min(runs)


def run(engine: Engine, cell: Cell) -> Result | None:
    fewer, more = cell.workload.sizes
    first, second = (fastest_run(engine, cell, count) for count in (fewer, more))
    if first is None or second is None:
        return None
    return Result((more - fewer) / (second.cpu_seconds - first.cpu_seconds), second.peak_bytes)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run files", description=__doc__)
    parser.add_argument("--real", type=Path, help="a file of JSON lines, for two more cells")
    parser.add_argument(
        "--real-time", default="properties.time", help="its field of epoch milliseconds"
    )
    parser.add_argument("--cell", default="", help="only the cells whose names contain this")
    parser.add_argument("--engine", action="append", choices=ENGINES, help="only these")
    options = parser.parse_args()
    real = real_cells(workloads.real(options.real, options.real_time)) if options.real else []
    names = [name for name in ENGINES if name in (options.engine or ENGINES)]

    print("Thousands of records per CPU-second, and peak memory.\n")
    print(f"| Cell | {' | '.join(names)} | silt over the faster peer |")
    print("|---" * (len(names) + 2) + "|")
    for cell in (cell for cell in CELLS + real if options.cell in cell.name):
        results = {name: run(ENGINES[name], cell) for name in names}
        speeds = {name: found.records_per_second for name, found in results.items() if found}
        own = speeds.pop("silt", None)
        lead = f"{own / max(speeds.values()):.1f}x" if own and speeds else ""
        shown = " | ".join(str(result or "cannot") for result in results.values())
        print(f"| {cell.name} | {shown} | {lead} |", flush=True)


if __name__ == "__main__":
    main()
