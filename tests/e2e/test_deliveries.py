"""Odd records, and every way in which Kafka and Lambda deliver a record again or out of turn."""

from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import orders
from harness.events import FLUSH, SCHEDULED, T0_MS, event, record
from harness.orders import SWEEP_AT_ONCE, assert_each_once, batch, order, records
from harness.readers import json_rows, read_folder, read_objects
from harness.runtime import InvocationError


@pytest.fixture
def site(deploy):
    return deploy(orders.job(SWEEP_AT_ONCE))


def deliver(site, *payloads):
    for payload in payloads:
        site.ingest.invoke(payload)
    site.flush()
    site.silt("verify", site.job)


DELIVERIES = {
    "new batch edges": [range(5), range(8), range(3, 10)],
    "backfill below the first offset": [range(100, 110), range(10), range(5, 105)],
    "a skipped batch comes later": [range(10), range(20, 30), range(10, 20), range(30)],
    "gaps from compaction": [[0, 1, 5, 900], [0, 1, 5, 900]],
    "a gap after every transaction": [range(n, n + 2) for n in range(0, 120, 3)] * 2,
}


@pytest.mark.parametrize("offsets", DELIVERIES.values(), ids=DELIVERIES)
def test_each_offset_is_written_once(site, offsets):
    deliver(site, *map(batch, offsets))
    assert_each_once(site.rows(), {offset for some in offsets for offset in some})
    assert len(site.files()) == 1


def test_bad_records_become_dead_letters_with_their_own_bytes_once(site):
    bad = [b'{"order_id":', b"null", b"42", b'"x"', b"\0\0\0\0\x07{}", b'{"customer":"\xff"}']
    bad += [rb'{"customer":"\ud83d"}', b'{"x":' + b"[" * 100_000]
    values = [order(0), *bad, b"[]", order(1, customer="서울😀").replace(b",", b",\n  ")]
    key = b64encode(b"\xfe key").decode()
    payload = event(record(value, offset, key=key) for offset, value in enumerate(values))
    deliver(site, payload, payload)

    assert_each_once(site.rows(), [0, 1])
    assert site.rows()[1][1]["customer"] == "서울😀"
    letters = site.dead_letters()
    assert [(it["offset"], b64decode(it["value"])) for it in letters] == list(enumerate(bad, 1))
    assert all(it["key"] == key and it["timestamp"] == T0_MS + it["offset"] for it in letters)
    assert "registry" in letters[4]["error"]
    assert sum(site.ingest.metric("DeadLetters")) == len(bad)


def test_a_batch_of_only_tombstones_is_counted_and_committed(site):
    absent = {name: value for name, value in record(None, 1).items() if name != "value"}
    payload = event([record(None, 0), absent])
    assert site.ingest.invoke(payload)["tombstones"] == 2
    assert site.ingest.invoke(payload)["already_written"] == 2
    deliver(site)
    assert site.files() == {} and site.dead_letters() == []


def test_signed_repeated_and_null_headers_and_missing_timestamps_block_nothing(site):
    headers = [{"h": [-61, -87]}, {"h": [195, 169]}, {"n": None}]
    odd = [
        record("not json", 0, headers=headers),
        record(order(1), 1, headers=None, timestamp=-1),
        record(order(2), 2, key=None, timestamp=T0_MS * 1_000_000),
    ]
    deliver(site, event(odd, self_managed=True))
    assert_each_once(site.rows(), [1, 2])
    accent = b64encode("é".encode()).decode()
    kept = [(it["name"], it["value"]) for it in site.dead_letters()[0]["headers"]]
    assert kept == [("h", accent), ("h", accent), ("n", None)]


def test_a_record_with_no_time_goes_to_the_default_partition_and_is_counted(site):
    values = ['{"order_id":1}', order(2, placed_at=None), order(3, placed_at="")]
    deliver(site, event(record(value, offset) for offset, value in enumerate(values)))
    default = "dt=__DEFAULT_PARTITION__/hour=__DEFAULT_PARTITION__"
    assert [folder for folder, _ in site.rows()] == [default] * 3
    assert site.ingest.metric("DefaultPartitionRows") == [3]


@pytest.mark.parametrize("payload", [b"{}", b'{"Records":[]}', b'{"records":{"orders-0":[{}]}}'])
def test_an_event_that_is_not_from_kafka_fails_and_the_function_goes_on(site, payload):
    with pytest.raises(InvocationError, match="errorType"):
        site.ingest.invoke(payload)
    assert site.ingest.invoke(batch([0]))["records"] == 1


def test_a_recreated_topic_is_new_data_and_both_generations_still_drop_replays(site):
    old = batch(range(1000))
    deliver(site, old)
    before = site.files()
    new = event(record(order(5000 + n), n, timestamp=T0_MS + 86_400_000 + n) for n in range(10))
    deliver(site, new, new, old)
    assert_each_once(site.rows(), [*range(1000), *range(5000, 5010)])
    assert before.items() <= site.files().items()


def test_a_new_source_epoch_makes_the_same_offsets_new(site):
    deliver(site, batch(range(3)))
    site.change_job(orders.job({"silt.source-epoch": "2"}))
    deliver(site, batch(range(3)), batch(range(3)))
    assert_each_once(site.rows(), [*range(3)] * 2)


def test_what_was_staged_is_published_as_staged_after_the_job_changes(site, s3):
    site.ingest.invoke(batch(range(5)))
    moved = f"s3://{site.bucket}/moved"
    site.ingest.env["SILT_OUTPUT"] = site.rollover.env["SILT_OUTPUT"] = moved
    site.change_job(orders.job(sink={"format": "csv"}))
    site.ingest.invoke(batch(range(8)))
    site.flush()
    assert_each_once(site.rows(), range(5))
    (body,) = read_objects(s3, moved).values()
    assert [line.split(b",")[0] for line in body.splitlines()] == [b"5", b"6", b"7"]


def test_a_lost_table_leaves_its_staged_records_alone_and_raises_the_metric(site, services):
    site.ingest.invoke(batch(range(5)))
    site.rollover.invoke({})
    stranded = site.staged()
    services.client("dynamodb").delete_table(TableName=site.name)
    with pytest.raises(InvocationError):
        site.ingest.invoke(batch(range(5, 10)))

    services.create_table(site.name)
    site.ingest.invoke(batch(range(5, 10)))
    site.flush()
    assert_each_once(site.rows(), range(5, 10))
    assert site.staged() == stranded
    assert site.rollover.metric("ForeignSegments")[-1] == 1


def test_scheduled_runs_report_a_lost_table_at_once_and_go_on_reporting_it(deploy, services):
    site = deploy(orders.job())
    site.ingest.invoke(batch(range(5)))
    site.rollover.invoke(SCHEDULED)
    services.client("dynamodb").delete_table(TableName=site.name)
    services.create_table(site.name)
    assert [site.rollover.invoke(SCHEDULED)["foreign_segments"] for _ in range(3)] == [1, 1, 1]


def test_the_first_releases_records_of_parts_are_cleaned_up(site, services):
    site.ingest.invoke(batch(range(5)))
    (lane,) = (pk for pk, sk in site.ledger_keys() if sk == "head")
    old = f"work|{'0' * 32}|cursor"
    item = {"pk": {"S": lane}, "sk": {"S": old}, "v": {"N": "1"}}
    services.client("dynamodb").put_item(TableName=site.name, Item=item)
    site.rollover.invoke(SCHEDULED)
    assert (lane, old) not in site.ledger_keys()


def test_what_a_swapped_table_has_pending_is_published_as_the_runbook_says(site, services):
    site.ingest.invoke(batch(range(5)))
    services.create_table(swapped := f"{site.name}-new")
    site.function("silt-ingest", SILT_TABLE=swapped).invoke(batch(range(5, 10)))
    rollover = site.function("silt-rollover", SILT_TABLE=swapped)
    assert rollover.invoke(FLUSH)["foreign_segments"] == 1
    site.silt("run", site.job, "--lines", "/dev/null", "--table", site.name)
    assert_each_once(site.rows(), range(10))
    assert site.staged() == []


def test_overlapping_pollers_and_rollovers_write_each_record_once(site):
    def poll(step):
        ingest = site.function("silt-ingest")
        for start in range(0, 240, step):
            offsets = range(start, start + step)
            payload = event(records(offsets, 0, hours=2) + records(offsets, 1, hours=2))
            site.until_it_works(ingest, payload)

    def roll(pollers):
        rollover = site.function("silt-rollover")
        while not all(poller.done() for poller in pollers):
            site.until_it_works(rollover, FLUSH)

    with ThreadPoolExecutor(5) as pool:
        pollers = [pool.submit(poll, step) for step in (12, 16, 30)]
        for task in [*pollers, pool.submit(roll, pollers), pool.submit(roll, pollers)]:
            task.result()
    deliver(site)
    assert_each_once(site.rows(), [*range(240), *range(1_000_000, 1_000_240)])


@pytest.fixture
def run_lines(silt, tmp_path):
    def run(content, output="out"):
        (tmp_path / "in.jsonl").write_bytes(content)
        silt("run", orders.JOB_FILE, "--lines", "in.jsonl", "--output", output)
        return json_rows(read_folder(tmp_path / output))

    return run


def test_an_input_file_that_grew_adds_only_its_new_lines(run_lines):
    run_lines(b"\n".join(map(order, range(5))))
    assert_each_once(run_lines(b"\n".join(map(order, range(9))) + b"\n"), range(9))


def test_an_input_file_that_was_edited_is_new_input(run_lines):
    run_lines(b"\n".join(map(order, [0, 1, 2])))
    assert_each_once(run_lines(b"\n".join(map(order, [0, 7, 2]))), [0, 1, 2, 0, 7, 2])


def test_two_sinks_that_share_a_state_folder_both_get_the_records(run_lines):
    for output in ("first", "second"):
        assert_each_once(run_lines(order(0), output), [0])


def test_a_bom_crlf_and_blank_lines_give_the_rows_of_a_clean_file(run_lines, tmp_path):
    saved = b"\xef\xbb\xbf" + order(0) + b"\r\n\r\n" + order(1) + b"\r\n  \r\n"
    assert run_lines(saved, "saved") == run_lines(order(0) + b"\n" + order(1) + b"\n", "clean")
    assert read_folder(tmp_path / "saved-dead-letters") == {}


def test_a_run_that_rejects_every_record_exits_non_zero_and_says_why(silt):
    run = silt(
        "run", orders.JOB_FILE, "--lines", "-", "--output", "out", stdin="a,b\n", check=False
    )
    assert run.returncode == 1
    assert "JSON" in run.stdout + run.stderr
