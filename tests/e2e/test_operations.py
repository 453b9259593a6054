"""What an operator sees and does: status, verify, redrive, logs and metrics."""

import json

import pytest
from harness import ROOT, orders
from harness.events import SCHEDULED, event, record
from harness.orders import assert_each_once, batch, order
from harness.proxy import Fault
from harness.readers import json_rows, read_folder
from harness.runtime import InvocationError
from harness.template import render

TEXT_QUANTITY = orders.job().replace("quantity INT", "quantity STRING")


@pytest.fixture
def site(deploy):
    return deploy(orders.job())


def mixed_batch():
    """Orders 0 to 5. The odd ones do not fit the job, and the last record fits no job."""
    values = [order(n, n % 3, quantity="two" if n % 2 else 2) for n in range(6)] + [b"{"]
    return event(record(value, offset) for offset, value in enumerate(values))


def test_status_shows_lanes_pending_data_uploads_and_dead_letters_and_writes_nothing(site):
    site.ingest.invoke(mixed_batch())
    for start in (0, 100):
        site.ingest.invoke(batch(range(start, start + 100), partition=1, padding=30_000))
    site.proxy.take()
    status = site.silt.json("status", site.job)
    assert sorted((it["lane"], it["offset"]) for it in status["lanes"]) == [
        ("orders-0", 6),
        ("orders-1", 199),
    ]
    assert all(lane["last_commit"] for lane in status["lanes"])
    assert sorted(folder["rows"] for folder in status["pending"]) == [1, 1, 4, 201]
    assert all("due in" in folder["why"] for folder in status["pending"])
    assert len(status["open_uploads"]) == 1
    assert sorted(status["dead_letters_by_reason"].values()) == [1, 3]
    site.silt("verify", site.job)
    assert all(call.is_read for call in site.proxy.take())

    site.flush()
    assert "Everything that is committed is published" in site.silt("status", site.job).stdout


def test_verify_accounts_for_rows_dead_letters_and_tombstones_staged_or_published(site):
    site.ingest.invoke(mixed_batch())
    site.flush()
    site.ingest.invoke(event([record(None, 7), record(order(8), 8)]))
    found = site.silt.json("verify", site.job)
    assert (found["records"], found["dead_letters"], found["tombstones"]) == (9, 4, 1)
    assert (found["published_rows"], found["pending_rows"], found["problems"]) == (7, 1, [])


def test_verify_fails_and_names_each_file_that_is_missing_or_altered(site, s3):
    site.ingest.invoke(batch(range(30), hours=3))
    site.flush()
    (missing, _), (altered, body), (intact, _) = site.files().items()
    s3.delete_object(Bucket=site.bucket, Key=f"table/{missing}")
    s3.put_object(Bucket=site.bucket, Key=f"table/{altered}", Body=body.replace(b"tea", b"pea", 1))
    verify = site.silt("verify", site.job, check=False)
    assert verify.returncode == 1
    assert missing in verify.stdout and altered in verify.stdout and intact not in verify.stdout
    (problem,) = site.silt.json("verify", site.job, "--sizes-only", check=False)["problems"]
    assert missing in problem


def test_a_damaged_segment_is_reported_and_never_published(site, s3):
    site.ingest.invoke(batch(range(30)))
    where = {"Bucket": site.staging_bucket, "Key": site.staged()[0]}
    body = s3.get_object(**where)["Body"].read()
    s3.put_object(**where, Body=body.replace(b"tea", b"pea", 1))
    assert site.silt("verify", site.job, check=False).returncode == 1
    with pytest.raises(InvocationError, match="damaged"):
        site.flush()
    assert site.files() == {}


def test_redrive_writes_each_corrected_record_once_however_often_it_runs(site):
    site.ingest.invoke(mixed_batch())
    site.silt("redrive", site.job, check=False)
    assert_each_once(site.rows(), [0, 2, 4])

    site.change_job(TEXT_QUANTITY)
    for _ in range(2):
        site.silt("redrive", site.job, check=False)
        site.ingest.invoke(mixed_batch())
        site.flush()
        assert_each_once(site.rows(), range(6))
    assert {letter["offset"] for letter in site.dead_letters()} == {1, 3, 5, 6}
    site.silt("verify", site.job)


def test_a_redrive_fails_while_any_is_rejected_and_repeating_it_adds_nothing(silt, tmp_path):
    def redrive(job):
        (tmp_path / "job.sql").write_text(job)
        done = silt("redrive", "job.sql", "--output", "out", "--json", check=False)
        summary, status = json.loads(done.stdout), silt.json("status", "job.sql", "--output", "out")
        assert summary["dead_letters"] == status["dead_letters_left"]
        assert done.returncode == ("still rejects" in done.stderr) == (summary["dead_letters"] > 0)
        letters = json_rows(read_folder(tmp_path / "out-dead-letters"))
        return summary["written"], summary["dead_letters"], len(letters)

    # Two files of dead letters. The first goes through last, after the one behind it.
    late = [order(0, placed_at="2024-09-09_10:15")]
    mixed = [order(1, quantity="two"), order(2, placed_at="2024-09-09_10:15"), order(3)]
    for partition, values in enumerate([late, mixed]):
        records = (record(value, n, partition=partition) for n, value in enumerate(values))
        (tmp_path / "event.json").write_bytes(event(records))
        silt("run", orders.JOB_FILE, "--events", "event.json", "--output", "out", check=False)

    assert [redrive(orders.job()) for _ in range(2)] == [(0, 3, 3), (0, 3, 3)]
    assert [redrive(TEXT_QUANTITY) for _ in range(3)] == [(1, 2, 4), (0, 2, 4), (0, 2, 4)]
    other_times = TEXT_QUANTITY.replace("yyyy-MM-dd HH:mm:ss", "yyyy-MM-dd_HH:mm")
    assert [redrive(other_times) for _ in range(2)] == [(2, 0, 4), (0, 0, 4)]
    assert_each_once(json_rows(read_folder(tmp_path / "out")), range(4))
    silt("verify", "job.sql", "--output", "out")


def test_a_redrive_that_loses_the_reply_to_its_commit_repeats_nothing(site):
    site.ingest.invoke(mixed_batch())
    site.flush()
    site.change_job(TEXT_QUANTITY)
    site.proxy.rule = lambda call: Fault.DROP_REPLY if "Transact" in call.name else None
    site.silt("redrive", site.job, check=False)
    site.proxy.heal()
    site.silt("redrive", site.job, check=False)
    assert_each_once(site.rows(), range(6))


def test_the_sample_dead_letter_is_redriven_on_a_laptop(silt, tmp_path):
    silt("run", orders.JOB_FILE, "--events", ROOT / "events", "--output", "out")
    (tmp_path / "job.sql").write_text(TEXT_QUANTITY)
    silt("redrive", "job.sql", "--output", "out")
    assert_each_once(json_rows(read_folder(tmp_path / "out")), range(1001, 1009))
    silt("verify", "job.sql", "--output", "out")


def test_logs_are_json_without_record_contents_and_carry_each_metric_of_the_template(site):
    secret = "4111-1111"
    values = [order(0), order(1, quantity=secret), order(2, placed_at=secret), secret]
    site.ingest.invoke(event(record(value, offset) for offset, value in enumerate(values)))
    site.ingest.invoke(batch([0]))
    site.rollover.invoke(SCHEDULED)
    site.flush()
    lines = site.ingest.logs() + site.rollover.logs()
    assert secret not in json.dumps(lines)
    assert any("orders-0 offset 1" in line.get("record", "") for line in lines)

    sent = {}
    for line in (line for line in lines if "_aws" in line):
        (directive,) = line["_aws"]["CloudWatchMetrics"]
        assert (directive["Namespace"], directive["Dimensions"]) == ("silt", [["Job"]])
        assert line["Job"] == site.name
        for name in (metric["Name"] for metric in directive["Metrics"]):
            sent[name] = sent.get(name, 0) + line[name]
    expected = {"RecordsWritten": 1, "DeadLetters": 3, "AlreadyWritten": 1}
    assert (expected | {"RolloverRuns": 2, "FilesPublished": 2}).items() <= sent.items()

    stack = render()
    watched = {
        it["Properties"]["MetricName"]
        for it in stack.values()
        if it["Properties"].get("Namespace") == "silt"
    }
    for widget in json.loads(stack["Dashboard"]["Properties"]["DashboardBody"])["widgets"]:
        watched |= {it[1] for it in widget["properties"]["metrics"] if it[0] == "silt"}
    assert watched <= {name for line in lines for name in line}


@pytest.mark.parametrize(
    ("variable", "value", "own"),
    [
        ("SILT_TOPIC", "refunds", "orders"),
        ("SILT_BUCKET", "pond", "-lake"),
        ("SILT_SCHEDULE_SECONDS", "300", "120"),
    ],
)
def test_the_functions_refuse_a_template_that_disagrees_with_the_job(deploy, variable, value, own):
    job = orders.job(sink={"sink.rolling-policy.check-interval": "2 min"})
    site = deploy(job, **{variable: value})
    for function in (site.ingest, site.rollover):
        with pytest.raises(InvocationError, match=f"disagree.*{value}.*{own}"):
            function.start()
