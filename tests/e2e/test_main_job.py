"""Kafka events to hourly JSON files, through the functions and through the CLI."""

import json
import time
from collections import Counter

from harness import ROOT, orders
from harness.dynamo import accesses, item_bytes
from harness.events import SCHEDULED, batches, event, record
from harness.orders import ALWAYS_DUE, assert_each_once, batch, order, records
from harness.proxy import count, round_trips
from harness.readers import download, duck, json_rows, read_folder
from harness.servers import wait_until

QUAKES = """
CREATE TABLE quakes (
    payload STRING,
    felt AS TO_TIMESTAMP_LTZ(CAST(JSON_VALUE(payload, '$.properties.time') AS BIGINT), 3)
) WITH ('connector' = 'kafka', 'topic' = 'quakes', 'format' = 'raw');
CREATE TABLE files (payload STRING, `hour` STRING) PARTITIONED BY (`hour`)
WITH ('connector' = 'filesystem', 'path' = 's3://lake/quakes', 'format' = 'raw');
INSERT INTO files SELECT payload, DATE_FORMAT(felt, 'yyyyMMddHH') FROM quakes;
"""


def test_the_sample_events_become_three_hourly_files_with_no_aws_account(silt, tmp_path):
    command = ("run", orders.JOB_FILE, "--events", ROOT / "events", "--output", "out")
    silt(*command)
    files = read_folder(tmp_path / "out")
    assert len(files) == 3
    assert_each_once(json_rows(files), [1001, 1002, 1003, 1004, 1005, 1006, 1008])
    ((_, rejected),) = json_rows(read_folder(tmp_path / "out-dead-letters"))
    assert (rejected["topic"], rejected["partition"], rejected["offset"]) == ("orders", 0, 4)
    assert "quantity" in rejected["error"]

    silt(*command)
    assert read_folder(tmp_path / "out") == files


def test_every_example_job_takes_the_sample_events(silt):
    for example in (ROOT / "examples").glob("*.sql"):
        report = silt.json("run", example, "--events", ROOT / "events", "--output", example.stem)
        assert report["written"] + report["dead_letters"] == 8, example


def test_over_100_mb_from_four_partitions_is_read_back_once_from_the_right_folders(
    deploy, tmp_path
):
    site = deploy(orders.job())
    total = 220_000
    values = [order(n, hour=n * 3 // total, padding=400) for n in range(total)]
    assert sum(map(len, values)) > 100e6

    for payload in batches(values, partitions=4):
        site.ingest.invoke(payload)
        assert count(site.proxy.take())["s3:PutObject"] == 1
    site.rollover.invoke(SCHEDULED)
    assert site.files() == {}
    uploads = site.open_uploads()
    parts = [
        site.s3.list_parts(Bucket=site.bucket, Key=it["Key"], UploadId=it["UploadId"])["Parts"]
        for it in uploads
    ]
    assert len(uploads) == 3
    assert sum(part["Size"] for listed in parts for part in listed) > 60e6
    assert site.ingest.peak_data_bytes() < 64 << 20

    site.proxy.take()
    site.flush()
    moved = sum(call.request_bytes for call in site.proxy.take() if call.name.startswith("s3:"))
    assert moved < 50e6, "the rollover should move only the tails"
    assert site.staged() == site.open_uploads() == []
    folder = download(site.s3, site.output, tmp_path / "table")
    assert duck(
        """SELECT count(*), count(DISTINCT order_id), max(order_id), count(DISTINCT filename),
                  bool_and(strftime(placed_at, '%Y-%m-%d %H') = dt || ' ' || hour)
           FROM read_json(?, hive_partitioning = 1, hive_types_autocast = 0, filename = true)""",
        f"{folder}/*/*/*",
    ) == [(total, total, total - 1, 3, True)]
    site.silt("verify", site.job)


def test_a_usual_batch_is_one_put_and_three_round_trips(deploy):
    site = deploy(orders.job())
    site.ingest.invoke(batch(range(100), hours=3))
    site.proxy.take()
    site.ingest.invoke(batch(range(100, 200), hours=3))
    calls = site.proxy.take()
    assert [call.name for call in calls if call.name.startswith("s3:")] == ["s3:PutObject"]
    assert len(calls) == round_trips(calls) == 3


def test_parts_cost_one_plain_write_each_and_all_reach_the_file(deploy):
    site = deploy(orders.job())
    for start in range(0, 2800, 100):
        site.ingest.invoke(batch(range(start, start + 100), padding=30_000))
    calls = site.proxy.take()
    assert count(calls)["s3:UploadPart"] == 14
    written = [(call, it) for call in calls for it in accesses(call) if it.writes]
    recorded = [(call, it.item) for call, it in written if it.key[1].startswith("parts|")]
    # A full item was set aside once, in a transaction with the next.
    assert count(call for call, _ in recorded)["dynamodb:PutItem"] == len(recorded) - 2 == 13
    assert all(item_bytes(item) < 1024 for _, item in recorded)

    site.flush()
    assert count(site.proxy.take())["s3:UploadPart"] == 0
    assert_each_once(site.rows(), range(2800))
    assert not [sk for _, sk in site.ledger_keys() if sk.startswith("parts|")]


def test_a_usual_rollover_lists_nothing_and_leaves_nothing_staged(deploy):
    site = deploy(orders.job(sink=ALWAYS_DUE))
    site.rollover.invoke(SCHEDULED)
    site.proxy.take()
    site.ingest.invoke(event(records(range(5), 0) + records(range(5), 1)))
    assert site.rollover.invoke(SCHEDULED)["rows"] == 10
    assert not [call.name for call in site.proxy.take() if "List" in call.name]
    assert site.staged() == []


def test_a_segment_whose_lanes_are_published_in_different_runs_goes_with_the_last(deploy):
    site = deploy(orders.job(sink={"sink.rolling-policy.file-size": "1MB"}))
    site.rollover.invoke(SCHEDULED)

    def deliver(offset, *paddings):
        values = [order(offset, hour=lane, padding=it) for lane, it in enumerate(paddings)]
        site.ingest.invoke(event(record(it, offset, lane) for lane, it in enumerate(values)))
        return site.rollover.invoke(SCHEDULED)["files"], len(site.staged())

    assert deliver(0, 0, 1 << 20) == (1, 1)
    assert deliver(1, 1 << 20) == (1, 0)


def test_a_quiet_topic_is_published_after_the_interval_with_no_new_record(deploy):
    site = deploy(orders.job(sink={"sink.rolling-policy.rollover-interval": "1 s"}))
    site.ingest.invoke(batch(range(3)))
    wait_until(lambda: site.rollover.invoke(SCHEDULED) and site.files(), "the roll")
    assert_each_once(site.rows(), range(3))


def test_a_folder_rolls_early_into_full_files_that_keep_the_order_of_the_lane(deploy):
    site = deploy(orders.job(sink={"sink.rolling-policy.file-size": "1MB"}))
    for start in range(0, 3500, 100):
        site.ingest.invoke(batch(range(start, start + 100), padding=900))
    site.rollover.invoke(SCHEDULED)
    sizes = [len(body) / 2**20 for body in site.files().values()]
    assert len(sizes) >= 3 and all(0.9 < size < 1.2 for size in sorted(sizes)[1:])
    site.flush()
    assert_each_once(site.rows(), range(3500))
    for key, body in site.files().items():
        numbers = [row["order_id"] for _, row in json_rows({key: body})]
        assert numbers == sorted(numbers)


def assert_quakes(files, lines):
    def hour(quake):
        return time.strftime("hour=%Y%m%d%H", time.gmtime(quake["properties"]["time"] // 1000))

    assert len(files) == 169
    assert Counter(b"".join(files.values()).splitlines()) == Counter(lines)
    assert all(folder == hour(quake) for folder, quake in json_rows(files))


def test_real_earthquakes_go_through_both_doors_and_a_second_run_adds_nothing(
    shared, deploy, silt, tmp_path
):
    source = shared / "data/earthquakes.jsonl"
    lines = source.read_bytes().splitlines()
    site = deploy(QUAKES)
    seen = []
    for batch_size in (500, 333):
        for payload in batches(lines, partitions=2, topic="quakes", size=batch_size):
            site.ingest.invoke(payload)
        site.flush()
        silt("run", site.job, "--lines", source, "--output", "out")
        seen.append((site.files(), read_folder(tmp_path / "out")))
    assert seen[0] == seen[1]
    for files in seen[0]:
        assert_quakes(files, lines)


def test_every_kafka_event_in_awss_own_libraries_is_accepted(shared, deploy, silt):
    paths = sorted((shared / "data/lambda-events").glob("*.json"))
    samples = {path: json.loads(path.read_bytes()).get("records") for path in paths}
    samples = {path: lanes for path, lanes in samples.items() if lanes}
    assert len(samples) == 9
    for path, lanes in samples.items():
        delivered = [it for lane in lanes.values() for it in lane]
        sql = orders.job().replace("'topic' = 'orders'", f"'topic' = '{delivered[0]['topic']}'")
        site = deploy(sql)
        places = {(it["partition"], it["offset"]) for it in delivered}
        assert site.ingest.invoke(path.read_bytes())["records"] == len(places), path.name
        run = ("run", site.job, "--events", path, "--output", path.stem)
        assert silt.json(*run, check=False)["records"] == len(places), path.name


def test_the_people_job_written_for_flink_runs_unchanged_through_both_doors(
    shared, deploy, silt, tmp_path
):
    people = [
        {"id": str(n), "name": "mina", "city": "서울", "event_time": f"202409091{n % 2}3000"}
        for n in range(10)
    ]
    (payload,) = batches([json.dumps(person).encode() for person in people], topic="people")
    site = deploy((shared / "jobs/people-json-s3.sql").read_text())
    site.ingest.invoke(payload)
    site.flush()
    silt("run", site.job, "--events", "-", "--output", "out", stdin=payload.decode())
    expected = [(f"year=2024/month=09/day=09/hour=1{n % 2}", people[n]) for n in range(10)]
    for rows in (site.rows(), json_rows(read_folder(tmp_path / "out"))):
        assert sorted(rows, key=lambda row: row[1]["id"]) == expected
    assert "example-only" not in site.ingest.log.read_text() + site.rollover.log.read_text()
