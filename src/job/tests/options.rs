//! What options and settings come to.

use std::time::Duration;

use super::super::units;
use super::*;
use crate::format::InputFormat;

#[test]
fn durations_and_sizes_are_read_as_flink_writes_them() {
    for (text, ms) in [
        ("5 min", 300_000),
        ("30s", 30_000),
        (" 2 Hours ", 7_200_000),
        ("250", 250),
        ("1 ms", 1),
        ("P1DT1M", 86_460_000),
    ] {
        assert_eq!(units::duration(text), Some(Duration::from_millis(ms)), "{text}");
    }
    for text in ["", "min", "-1 s", "1.5 h", "5 months", "P", "P1M", "PT5", "99999999999999999 d"] {
        assert_eq!(units::duration(text), None, "{text}");
    }
    assert_eq!(["128MB", "1 g", "7"].map(units::bytes), [Some(128 << 20), Some(1 << 30), Some(7)]);
    assert_eq!(["1.5 mb", "mb", "1 pb", "99999999999 tb"].map(units::bytes), [None; 4]);
}

#[test]
fn rolling_falls_back_on_the_checkpoint_interval_and_then_on_five_minutes() {
    let interval = |settings, sink| {
        Parts { settings, sink, ..PLAIN }.job().sink.rolling.rollover_interval.as_secs()
    };
    let checkpoints = "SET execution.checkpointing.interval = 30s;";
    assert_eq!(interval("", ""), 300);
    assert_eq!(interval(checkpoints, ""), 30);
    assert_eq!(interval(checkpoints, "'sink.rolling-policy.rollover-interval' = '1 h'"), 3600);
}

#[test]
fn the_compaction_size_counts_only_with_compaction() {
    let bytes = |sink: &str| Parts { sink, ..PLAIN }.job().sink.rolling.file_bytes;
    let both = "'sink.rolling-policy.file-size' = '1', 'compaction.file-size' = '1kb'";
    assert_eq!(
        [bytes(""), bytes(both), bytes(&format!("{both}, 'auto-compaction' = 'TRUE'"))],
        [128 << 20, 1, 1024]
    );
}

#[test]
fn a_chosen_extension_keeps_the_codecs_ending() {
    for (codec, given, extension) in
        [("none", "json", "json"), ("gzip", ".ndjson", "ndjson.gz"), ("zstd", "log.zst", "log.zst")]
    {
        let settings =
            &format!("SET 'silt.compression' = '{codec}'; SET 'silt.file-extension' = '{given}';");
        assert_eq!(Parts { settings, ..PLAIN }.job().sink.extension, extension);
    }
    assert!(
        Parts { settings: "SET 'silt.file-extension' = '../x';", ..PLAIN }
            .fault()
            .contains("letters and digits")
    );
}

#[test]
fn variables_are_filled_in_but_for_kafkas_properties() {
    let source = "'topic' = '${TOPIC};b', 'properties.sasl.jaas.config' = '${UNSET}'";
    let job = Parts { source, sink: "'path' = 'a/$${TOPIC}/$b'", ..PLAIN }.job();
    assert_eq!(job.source.topics, ["from-env", "b"]);
    assert_eq!(job.sink.path, "a/${TOPIC}/$b");
    assert_eq!(job.source.kafka.properties["sasl.jaas.config"], "${UNSET}");
    assert!(Parts { sink: "'path' = '${UNSET}'", ..PLAIN }.fault().contains("variable UNSET"));
}

#[test]
fn a_delimiter_may_be_written_as_an_escape() {
    for (written, byte) in
        [("'|'", b'|'), (r"'\t'", 9), (r"'\u0001'", 1), (r"'\001'", 1), (r"U&'\0001'", 1)]
    {
        let source = &format!("'format' = 'csv', 'csv.field-delimiter' = {written}");
        let format = Parts { source, ..PLAIN }.job().source.format.value.format;
        assert!(
            matches!(format, InputFormat::Csv(csv) if csv.dialect.delimiter == byte),
            "{written}"
        );
    }
}

#[test]
fn the_registry_has_old_and_new_option_names() {
    for (url, user) in [
        ("url", "basic-auth.user-info"),
        ("schema-registry.url", "properties.basic.auth.user.info"),
    ] {
        let source = &format!(
            "'format' = 'avro-confluent', 'avro-confluent.{url}' = 'http://a:1, https://b',
             'avro-confluent.{user}' = 'me:${{SECRET}}'"
        );
        let job = Parts { source, ..PLAIN }.job();
        assert!(!format!("{job:?}").contains("hunter2"));
        let InputFormat::AvroConfluent(registry) = job.source.format.value.format else { panic!() };
        assert_eq!(registry.urls, ["http://a:1", "https://b"]);
        assert_eq!(registry.auth, Some(crate::format::RegistryAuth::Basic("me:hunter2".into())));
    }
}

#[test]
fn what_only_concerns_a_cluster_is_accepted() {
    let settings = "SET 'parallelism.default' = '4'; SET 'state.backend.type' = 'rocksdb';
        SET 'execution.checkpointing.timeout' = '1 min'; SET 'table.exec.source.idle-timeout' = '1 s';
        ADD JAR 'kafka.jar'; DROP TABLE IF EXISTS files;";
    let (source, sink) = ("'scan.watermark.idle-timeout' = '1 s'", "'sink.parallelism' = '2'");
    assert_eq!(
        format!("{:?}", Parts { settings, source, sink, ..PLAIN }.job()),
        format!("{:?}", PLAIN.job())
    );
}

#[test]
fn a_job_means_the_same_however_it_was_saved() {
    let sql = include_str!("../../../examples/orders-parquet.sql");
    let meaning = |sql: &str| {
        let job = parse(sql).unwrap();
        (
            Runner::new(&job).run(r#"{"order_id":1,"placed_at":"2024-09-09 10:15:00"}"#),
            format!("{job:?}"),
        )
    };
    let keywords = regex_lite::Regex::new(r"\b[A-Z_]{3,}\b|\bAS\b").unwrap();
    for variant in [
        format!("\u{feff}{sql}"),
        sql.replace('\n', "\r\n"),
        sql.replace('\n', "\r"),
        sql.replace('\n', " \n\n\t"),
        sql.replace("    ", "\u{a0}"),
        sql.trim_end().trim_end_matches(';').to_owned(),
        keywords
            .replace_all(sql, |word: &regex_lite::Captures<'_>| word[0].to_lowercase())
            .into_owned(),
    ] {
        assert_eq!(meaning(&variant), meaning(sql));
    }
}

#[test]
fn like_takes_the_columns_and_what_it_is_told_to() {
    let job = |like: &str| {
        parse(&format!(
            "CREATE TABLE base (a INT, b AS a + 1) WITH ('connector' = 'kafka', 'topic' = 'base', 'format' = 'json');
             CREATE TABLE topic {like};
             CREATE TABLE files (v INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');
             INSERT INTO files SELECT b FROM topic"
        ))
    };
    let result = |like| Runner::new(&job(like).unwrap()).run(r#"{"a":1}"#).unwrap().json;
    assert_eq!(result("LIKE base"), r#"{"v":2}"#);
    assert_eq!(result("(b AS -a) LIKE base (OVERWRITING GENERATED)"), r#"{"v":-1}"#);
    assert_eq!(job("WITH ('topic' = 'own') LIKE base").unwrap().source.topics, ["own"]);
    assert!(job("(b AS -a) LIKE base").unwrap_err().contains("already a column `b`"));
    assert!(
        job("LIKE base (EXCLUDING ALL INCLUDING OPTIONS)").unwrap_err().contains("no column `b`")
    );
    assert!(job("LIKE topic").unwrap_err().contains("created before this"));
}

#[test]
fn an_insert_may_fix_a_partition() {
    let sql = Parts { levels: "p", ..PLAIN }
        .sql()
        .replace("files SELECT", "files PARTITION (p = 'eu') SELECT");
    assert_eq!(Runner::new(&parse(&sql).unwrap()).run("{}").unwrap().folder, "p=eu");
}

#[test]
fn a_with_clause_hides_a_table_only_in_its_own_query() {
    let view =
        "CREATE VIEW loud AS WITH topic AS (SELECT UPPER(v) AS v FROM topic) SELECT * FROM topic;";
    for (from, json) in [("FROM loud", r#"{"v":"A"}"#), ("FROM topic", r#"{"v":"a"}"#)] {
        let sql =
            PLAIN.sql().replace("FROM topic", from).replace("INSERT", &format!("{view} INSERT"));
        assert_eq!(Runner::new(&parse(&sql).unwrap()).run(r#"{"v":"a"}"#).unwrap().json, json);
    }
}
