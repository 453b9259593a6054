"""The AWS bill, from the requests and CPU time of five minutes of traffic.

An invocation is billed for its longest chain of requests, at AWS's usual latencies, plus its CPU
time at the share of a core that its memory buys. A folder rolls once in the five minutes, and the
rollover runs every minute. Its deep sweep, every half hour, is counted in proportion.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from aws_model import MB_PER_CORE, PRICES, billed, latency
from cells import Cell
from harness import template
from harness.deployment import Deployment
from harness.events import FLUSH, SCHEDULED, event, record
from harness.proxy import longest_chain
from harness.runtime import Function
from stage import Deploy, local_aws, one_hour_events, values
from workloads import SMALL, WIDE

SECONDS = 300
DEEP_SWEEP_SECONDS = 1800
MONTH_SECONDS = 730 * 3600
JSON = Cell(WIDE, "json", "json")
PARQUET = Cell(WIDE, "json", "parquet", "zstd")


class Meter:
    def __init__(self, site: Deployment, memory_mb: dict[Function, int]) -> None:
        self.site, self.memory_mb = site, memory_mb
        self.units: dict[str, float] = defaultdict(float)
        self.seconds: dict[Function, list[float]] = defaultdict(list)

    def invoke(self, function: Function, payload: Any, share: float = 1) -> None:
        cpu_before = function.cpu_seconds()
        function.invoke(payload)
        calls, memory_mb = self.site.proxy.take(), self.memory_mb[function]
        working = (function.cpu_seconds() - cpu_before) * max(1, MB_PER_CORE / memory_mb)
        seconds = longest_chain(calls, latency) + working
        self.seconds[function].append(seconds)
        used = {**billed(calls), "invocations": 1, "GB-seconds": seconds * memory_mb / 1024}
        for name, amount in used.items():
            self.units[name] += amount * share


def trickle(cell: Cell, count: int, batches: int) -> Iterator[bytes]:
    """Batches that the window cuts short, each with records of three partitions."""
    sample = values(cell, cell.workload.sizes[0])
    for start in range(0, count, size := count // batches):
        numbers = range(start, start + size)
        yield event(record(sample[n % 2500], n // 3, n % 3, "bench") for n in numbers)


def five_minutes(
    deploy: Deploy, cell: Cell, events: Iterable[bytes], ingest_mb: int, rollover_mb: int
) -> Meter:
    # The last run stands for the one that finds the folder due.
    options = "'path' = 's3://lake/bench', 'sink.rolling-policy.rollover-interval' = '{}'"
    sql = cell.job().replace("'path' = 's3://lake/bench'", options)
    site = deploy(sql.replace("{}", "1 h"))
    due = site.folder / "due.sql"
    due.write_text(sql.replace("{}", "1 ms"))
    last = site.function("silt-rollover", SILT_JOB=str(due))
    for warming in (site.rollover, last):
        warming.invoke(SCHEDULED)
    site.ingest.start()
    site.proxy.take()

    meter = Meter(site, {site.ingest: ingest_mb, site.rollover: rollover_mb, last: rollover_mb})
    waiting = list(events)
    for minute in range(5):
        for payload in waiting[len(waiting) * minute // 5 : len(waiting) * (minute + 1) // 5]:
            meter.invoke(site.ingest, payload)
        meter.invoke(last if minute == 4 else site.rollover, SCHEDULED)
    assert site.staged() == []
    # A flush always sweeps deeply, and has nothing else to do here.
    meter.invoke(last, FLUSH, SECONDS / DEEP_SWEEP_SECONDS)
    site.close()
    return meter


def main() -> None:
    memory = template.load()["Mappings"]["Tuning"]["MemoryMb"]
    parser = argparse.ArgumentParser(prog="bench/run cost", description=__doc__)
    parser.add_argument("--ingest-mb", type=int, default=memory["Ingest"])
    parser.add_argument("--rollover-mb", type=int, default=memory["Rollover"])
    options = parser.parse_args()

    print(f"| Traffic | {' | '.join(PRICES)} | Batch, ms | $ a month | $ a TiB |")
    print("|---" * (len(PRICES) + 4) + "|")
    for name, cell, bytes_per_second in [
        ("idle", JSON, 0),
        ("10 KB/s", JSON, 10_000),
        ("1 MB/s", JSON, 1_000_000),
        ("1 MB/s to Parquet", PARQUET, 1_000_000),
        ("200 KB/s of small records", Cell(SMALL, "json", "json"), 200_000),
    ]:
        sample = values(cell, cell.workload.sizes[0])[:2500]
        count = bytes_per_second * SECONDS * len(sample) // sum(map(len, sample))
        is_full = bytes_per_second > 100_000
        events = one_hour_events(cell, count, 4) if is_full else trickle(cell, count, 10)
        with local_aws() as deploy:
            sizes = (options.ingest_mb, options.rollover_mb)
            meter = five_minutes(deploy, cell, events if count else [], *sizes)
        dollars = sum(meter.units[unit] * price for unit, price in PRICES.items())
        batches = meter.seconds[meter.site.ingest]
        columns = [f"{meter.units[unit]:,.{1 if unit == 'GB-seconds' else 0}f}" for unit in PRICES]
        columns.append(f"{1000 * sum(batches) / len(batches):.0f}" if count else "-")
        columns.append(f"{dollars * MONTH_SECONDS / SECONDS:.2f}")
        columns.append(f"{dollars * 2**40 / bytes_per_second / SECONDS:.2f}" if count else "-")
        print(f"| {name} | {' | '.join(columns)} |", flush=True)


if __name__ == "__main__":
    main()
