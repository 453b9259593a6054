//! Every way of giving a time finds the right folder, and a missing one never becomes 1970.

use super::*;
use crate::data::Reason;

const DEFAULT: &str = "h=__DEFAULT_PARTITION__";

fn hourly(columns: &str, time: &str) -> Runner {
    let select = &format!("'', DATE_FORMAT({time}, 'yyyy-MM-dd HH')");
    Runner::new(&Parts { columns, levels: "h", select, ..PLAIN }.job())
}

#[test]
fn an_epoch_is_read_in_the_unit_that_the_job_gives() {
    for (column, time, value) in [
        ("BIGINT", "TO_TIMESTAMP_LTZ(ts, 0)", "1725876900"),
        ("BIGINT", "TO_TIMESTAMP_LTZ(ts, 0)", "\"1725876900\""),
        ("BIGINT", "TO_TIMESTAMP_LTZ(ts, 3)", "1725876900000"),
        ("BIGINT", "TO_TIMESTAMP_LTZ(ts, 6)", "1725876900000000"),
        ("BIGINT", "TO_TIMESTAMP_LTZ(ts, 9)", "1725876900000000000"),
        ("DOUBLE", "TO_TIMESTAMP_LTZ(ts, 0)", "1725876900.25"),
        ("STRING", "TO_TIMESTAMP_LTZ(CAST(ts AS BIGINT), 0)", "\"1725876900\""),
    ] {
        let written = hourly(&format!("ts {column}"), time).run(&format!(r#"{{"ts":{value}}}"#));
        assert_eq!(written.unwrap().folder, "h=2024-09-09 10", "{time}");
    }
    let wrong_unit = hourly("ts BIGINT", "TO_TIMESTAMP_LTZ(ts, 0)").run(r#"{"ts":1725876900000}"#);
    assert!(wrong_unit.unwrap_err().message.contains("check its unit"));
}

#[test]
fn a_repeated_text_gives_its_folder_again_only_if_nothing_else_has_a_say() {
    let columns = "ts STRING, zone STRING, sent TIMESTAMP_LTZ(3) METADATA FROM 'timestamp'";
    for (time, hours) in [
        ("ts", ["10", "10", "11", "10"]),
        ("CONVERT_TZ(ts, 'UTC', zone)", ["10", "19", "11", "10"]),
        ("IF(ts = '', NULL, sent)", ["00", "01", "02", "03"]),
    ] {
        let mut runner = hourly(columns, time);
        let given = [("10", "UTC"), ("10", "Asia/Seoul"), ("11", "UTC"), ("10", "UTC")];
        for (number, ((hour, zone), expected)) in given.into_iter().zip(hours).enumerate() {
            let timestamp_ms = Some(utc_ms(&format!("2024-09-09T0{number}:00")));
            let value = format!(r#"{{"ts":"2024-09-09 {hour}:00:00","zone":"{zone}"}}"#);
            let written = runner.run_record(&value, Record { timestamp_ms, ..Record::default() });
            assert_eq!(written.unwrap().folder, format!("h=2024-09-09 {expected}"), "{time}");
        }
    }
    let mut runner = hourly(columns, "ts");
    assert!(runner.run(r#"{"ts":"2024-09-09 10:00:00"}"#).is_ok());
    assert!([(); 2].iter().all(|()| runner.run(r#"{"ts":"soon"}"#).is_err()));
}

#[test]
fn a_missing_null_or_empty_time_goes_to_the_default_partition() {
    for (column, time) in [
        ("STRING", "TO_TIMESTAMP(ts, 'yyyyMMddHHmmss')"),
        ("STRING", "TO_TIMESTAMP(ts)"),
        ("STRING", "TO_TIMESTAMP_LTZ(ts)"),
        ("STRING", "CAST(ts AS TIMESTAMP(3))"),
        ("STRING", "FROM_UNIXTIME(UNIX_TIMESTAMP(ts))"),
        ("STRING", "TO_TIMESTAMP_LTZ(CAST(NULLIF(ts, '') AS BIGINT), 3)"),
        ("STRING", "ts"),
        ("TIMESTAMP(3)", "ts"),
        ("TIMESTAMP_LTZ(3)", "ts"),
    ] {
        let mut runner = hourly(&format!("ts {column}"), time);
        for value in [r#"{"id":1}"#, r#"{"ts":null}"#, r#"{"ts":""}"#] {
            assert_eq!(
                runner.run(value).map(|it| it.folder),
                Ok(DEFAULT.into()),
                "{time} of {value}"
            );
        }
    }
}

#[test]
fn a_time_that_does_not_exist_is_rejected_without_being_quoted() {
    let mut runner = hourly("ts STRING", "TO_TIMESTAMP(ts, 'yyyyMMddHHmmss')");
    for time in ["20240230101500", "20240909235960", "2024090910150", "garbage"] {
        let bad = runner.run(&format!(r#"{{"ts":"{time}"}}"#)).unwrap_err();
        assert!(bad.reason == Reason::BadTime && !bad.message.contains(time), "{bad:?}");
    }
}

#[test]
fn an_offset_moves_the_time_to_the_jobs_zone() {
    for (column, time) in [
        ("TIMESTAMP_LTZ(3)", "ts"),
        ("TIMESTAMP(3)", "ts"),
        ("STRING", "ts"),
        ("STRING", "TO_TIMESTAMP(ts)"),
        ("STRING", "CAST(ts AS TIMESTAMP_LTZ(3))"),
        ("STRING", "TO_TIMESTAMP(ts, 'yyyy-MM-dd''T''HH:mm:ss.SSSXXX')"),
        ("STRING", "TO_TIMESTAMP_LTZ(ts, 'yyyy-MM-dd''T''HH:mm:ss.SSSXXX')"),
    ] {
        let written =
            hourly(&format!("ts {column}"), time).run(r#"{"ts":"2024-09-10T01:30:00.502+02:00"}"#);
        assert_eq!(written.unwrap().folder, "h=2024-09-09 23", "{time}");
    }
}

#[test]
fn a_nested_time_has_fallbacks_but_never_the_clock() {
    let columns = "header ROW<`time` BIGINT>, `timestamp` BIGINT";
    let mut runner = hourly(columns, "TO_TIMESTAMP_LTZ(COALESCE(header.`time`, `timestamp`), 3)");
    for value in [r#"{"header":{"time":1725876900000}}"#, r#"{"timestamp":1725876900000}"#] {
        assert_eq!(runner.run(value).unwrap().folder, "h=2024-09-09 10");
    }
    assert_eq!(runner.run(r#"{"header":{}}"#).unwrap().folder, DEFAULT);
}

#[test]
fn a_pattern_that_does_not_fit_gives_way_to_the_next() {
    let mut runner = hourly(
        "ts STRING",
        "COALESCE(TO_TIMESTAMP(ts, 'yyyyMMddHH'), TO_TIMESTAMP(ts, 'dd/MM/yyyy HH'))",
    );
    assert_eq!(runner.run(r#"{"ts":"09/09/2024 10"}"#).unwrap().folder, "h=2024-09-09 10");
    assert_eq!(runner.run(r#"{"ts":"neither"}"#).unwrap_err().reason, Reason::BadTime);
}

#[test]
fn a_record_without_a_kafka_timestamp_has_no_time() {
    let mut runner = hourly("v INT, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp'", "ts");
    assert_eq!(runner.run("{}").unwrap().folder, DEFAULT);
    let stamped = Record { timestamp_ms: Some(1_725_876_900_000), ..Record::default() };
    assert_eq!(runner.run_record("{}", stamped).unwrap().folder, "h=2024-09-09 10");
}

#[test]
fn a_pattern_that_would_misfile_records_is_refused_with_the_fix() {
    for (patterns, fix) in [
        (["YYYY-MM-dd", "HH"], "write `yyyy`"),
        (["YYYY", "MM"], "write `yyyy`"),
        (["yyyy-MM-DD", "HH"], "write `dd`"),
        (["yyyy-MM", "DD"], "write `dd`"),
        (["yyyy-MM-dd", "hh"], "write `HH`"),
        (["yyyy-mm-dd", "HH"], "write `MM`"),
        (["yyyy", "mm"], "write `MM`"),
        (["yyyy-MM-dd", "HH:MM"], "write `mm`"),
        (["%Y-%m-%d", "HH"], "not strftime's"),
    ] {
        let [first, second] = patterns;
        let select = &format!("'', DATE_FORMAT(ts, '{first}'), DATE_FORMAT(ts, '{second}')");
        let fault = Parts { columns: "ts TIMESTAMP(3)", levels: "a, b", select, ..PLAIN }.fault();
        assert!(fault.contains(fix), "{fault}");
    }
    let weeks = "'', DATE_FORMAT(ts, 'YYYY'), DATE_FORMAT(ts, 'ww')";
    Parts { columns: "ts TIMESTAMP(3)", levels: "a, b", select: weeks, ..PLAIN }.job();
}

#[test]
fn a_value_stays_inside_its_level() {
    let settings = "SET 'silt.partition-style' = 'plain';";
    let mut runner = Runner::new(&Parts { settings, levels: "p", select: "v, v", ..PLAIN }.job());
    for (value, folder) in
        [("..", "%2E."), ("../a", "%2E.%2Fa"), ("_x", "%5Fx"), ("a.b_c", "a.b_c")]
    {
        assert_eq!(runner.run(&format!(r#"{{"v":"{value}"}}"#)).unwrap().folder, folder);
    }
    let long = runner.run(&format!(r#"{{"v":"{}"}}"#, "x".repeat(256)));
    assert_eq!(long.unwrap_err().reason, Reason::OverLimit);
}
