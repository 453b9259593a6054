use super::*;
use crate::limits::{MAX_NESTING, MAX_RECORD_VALUES};

/// One JSON value through a column of the type and back to JSON.
fn through(data_type: DataType, json: &str) -> Result<String, Reason> {
    let line = read(JSON, &fields(&[("v", data_type)]), format!(r#"{{"v":{json}}}"#));
    line.map(|line| line[5..line.len() - 1].into()).map_err(|bad| bad.reason)
}

#[test]
fn fields_come_in_any_order_and_the_last_repeat_wins() {
    let columns = fields(&[("id", DataType::Int), ("a rather long näme", DataType::String)]);
    let record = r#" { "x":{"id":[9]}, "a rather long n\u00e4me" : "n", "ID":5,"id":1,"id":2 } "#;
    assert_eq!(read(JSON, &columns, record).unwrap(), r#"{"id":2,"a rather long näme":"n"}"#);
    let near_miss = r#"{"id":1,"a rather long name":"n"}"#;
    assert_eq!(read(JSON, &columns, near_miss).unwrap(), r#"{"id":1,"a rather long näme":null}"#);
}

#[test]
fn arrays_and_further_objects_give_further_rows() {
    let columns = fields(&[("a", DataType::Int)]);
    for record in
        [r#"[{"a":1}, {"a":2}]"#, r#"{"a":1}{"a":2}"#, "\u{feff}{\"a\":1}\r\n{\"a\":2}\r\n"]
    {
        assert_eq!(read(JSON, &columns, record).unwrap(), "{\"a\":1}\n{\"a\":2}");
    }
    assert_eq!(read(JSON, &columns, "[]").unwrap(), "");
}

#[test]
fn malformed_records_are_refused_even_where_no_column_looks() {
    let columns = fields(&[("a", DataType::Double)]);
    for record in [
        "",
        "null",
        "42",
        r#""x""#,
        "[1]",
        r#"{"a":"#,
        r#"{"a":1} xx"#,
        r#"{"a":1,}"#,
        r#"{"a":01}"#,
        r#"{"a":1{"a":2}"#,
        r#"{"a":nul}"#,
        r#"{"a":1.}"#,
        r#"{"a":-}"#,
        r#"{"x":NaN}"#,
        r#"{"x":[1,]}"#,
        r#"{"x":{"y"}}"#,
        r#"{"x":[}}"#,
        r#"{"x":"\q"}"#,
        r#"{"x":"\u12"}"#,
        r#"{"x":1e}"#,
        "{}\0",
    ] {
        assert_eq!(read(JSON, &columns, record).unwrap_err().reason, Reason::Malformed, "{record}");
    }
    assert_eq!(read(JSON, &columns, b"{\"x\":\"\xff\"}").unwrap_err().reason, Reason::Malformed);
    let framed = read(JSON, &columns, b"\0\0\0\0\x07{}").unwrap_err();
    assert!(framed.message.contains("schema-registry framing"), "{framed}");
}

#[test]
fn values_that_fit_come_out_as_they_went_in() {
    let (timestamp, instant) =
        (DataType::Timestamp { precision: 3 }, DataType::TimestampLtz { precision: 3 });
    for (data_type, json, expected) in [
        (DataType::String, "1.50", r#""1.50""#),
        (DataType::String, "true", r#""true""#),
        (DataType::String, r#"{"a": 1.50, "b":["\u00e9 "]}"#, r#""{\"a\":1.50,\"b\":[\"é \"]}""#),
        (DataType::String, "\"a\tb \\ud83c\\udf89 서울 \\/\\u0001\"", r#""a\tb 🎉 서울 /\u0001""#),
        (DataType::Int, r#"" 2 ""#, "2"),
        (DataType::Int, "2.0", "2"),
        (DataType::BigInt, "-9223372036854775808", "-9223372036854775808"),
        (DataType::Boolean, r#""TRUE""#, "true"),
        (DataType::Double, "-0", "-0.0"),
        (DataType::Double, "1e7", "1.0E7"),
        (DataType::Double, r#""NaN""#, r#""NaN""#),
        (DataType::Float, "0.1", "0.1"),
        (decimal(10, 2), "100.00", "1E+2"),
        (decimal(10, 2), r#""1.005""#, "1.01"),
        (DataType::Bytes, r#""BNI=""#, r#""BNI=""#),
        (DataType::Date, r#""1969-12-31""#, r#""1969-12-31""#),
        (DataType::Time { precision: 0 }, r#""10:15:00.50""#, r#""10:15:00.5""#),
        (timestamp.clone(), r#""2024-09-10T01:30:00.5021+02:00""#, r#""2024-09-09 23:30:00.5021""#),
        (timestamp, r#""""#, "null"),
        (instant, r#""2024-09-09 10:15:00""#, r#""2024-09-09 10:15:00Z""#),
        (array(array(DataType::Int)), "[[],null,[1, null]]", "[[],null,[1,null]]"),
        (map(DataType::Int), r#"{"a":1,"b":null,"a":3}"#, r#"{"a":3,"b":null}"#),
    ] {
        assert_eq!(through(data_type, json).as_deref(), Ok(expected), "{json}");
    }
}

#[test]
fn numbers_of_any_length_are_read_as_rust_reads_them() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let whole = (random.i128(..) >> random.u32(60..128)).to_string();
        let fitting = whole.parse::<i64>().map(|_| whole.clone()).map_err(|_| Reason::BadValue);
        assert_eq!(through(DataType::BigInt, &whole), fitting);
        let decimals: String = (0..random.usize(1..20)).map(|_| random.digit(10)).collect();
        let json = format!("{whole}.{decimals}");
        let read: f64 = through(DataType::Double, &json).unwrap().parse().unwrap();
        assert_eq!(Ok(read), json.parse(), "{json}");
    }
}

#[test]
fn values_that_do_not_fit_are_refused() {
    for (data_type, json) in [
        (DataType::Int, "1.9"),
        (DataType::Int, "3000000000"),
        (DataType::Int, r#""""#),
        (DataType::TinyInt, "128"),
        (DataType::Int, r#"{"a":1}"#),
        (DataType::Boolean, r#""yes""#),
        (DataType::Boolean, "1"),
        (DataType::Float, "1e39"),
        (decimal(10, 2), "123456789012"),
        (DataType::Bytes, "1234"),
        (DataType::String, r#""a\ud83cb""#),
        (array(DataType::Int), "1"),
    ] {
        assert_eq!(through(data_type, json), Err(Reason::BadValue), "{json}");
    }
    for json in [r#""2024-02-30 10:00:00""#, "1725876900000"] {
        assert_eq!(through(DataType::Timestamp { precision: 3 }, json), Err(Reason::BadTime));
    }
}

#[test]
fn a_refusal_names_the_nested_column_but_not_its_contents() {
    let inner = Field { nullable: false, ..Field::nullable("lat", DataType::Int) };
    let columns = fields(&[("geo", DataType::Row(vec![inner]))]);
    for record in [r#"{"geo":{"lat":"secret"}}"#, r#"{"geo":{"secret":1}}"#] {
        let message = read(JSON, &columns, record).unwrap_err().message;
        assert!(message.starts_with("column `geo.lat`: ") && !message.contains("secret"));
    }
    let strict = || InputFormat::Json { fail_on_missing_field: true };
    assert!(read(strict(), &columns, r#"{"geo":null}"#).is_ok());
    assert!(read(strict(), &columns, "{}").unwrap_err().message.contains("missing"));
}

#[test]
fn nesting_and_the_number_of_values_are_limited() {
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert!(through(DataType::String, &nested(MAX_NESTING - 1)).is_ok());
    assert_eq!(through(DataType::String, &nested(MAX_NESTING)), Err(Reason::OverLimit));
    let columns: Vec<_> = (0..999).map(|n| Field::nullable(n.to_string(), DataType::Int)).collect();
    let bomb = "{}".repeat(MAX_RECORD_VALUES / 900);
    assert_eq!(read(JSON, &columns, bomb).unwrap_err().reason, Reason::OverLimit);
}

#[test]
fn a_large_map_keeps_the_last_of_equal_keys() {
    let object = |count: usize, value: fn(usize) -> usize| {
        let members: Vec<_> =
            (0..count).map(|n| format!(r#""k{}":{}"#, n % 20, value(n))).collect();
        format!("{{{}}}", members.join(","))
    };
    assert_eq!(through(map(DataType::Int), &object(40, |n| n)), Ok(object(20, |n| n + 20)));
}

#[test]
fn output_options_shape_the_line() {
    let options = JsonOutput {
        iso_timestamps: true,
        ignore_null_fields: true,
        plain_decimals: true,
        null_map_keys: NullMapKeys::Literal("none".into()),
    };
    let format = OutputFormat::Json { options, compression: TextCompression::None };
    let time = DataType::Timestamp { precision: 0 };
    let columns = fields(&[
        ("n", DataType::Int),
        ("t", time),
        ("d", decimal(5, 2)),
        ("m", map(DataType::Int)),
    ]);
    let time = Value::Timestamp(crate::data::Timestamp::from_millis(0));
    let row =
        [Value::Null, time, Value::Decimal(&10000), Value::Map(&[(Value::Null, Value::Null)])];
    let mut out = Vec::new();
    RowEncoder::new(&format, &columns).encode(&row, &mut out).unwrap();
    assert_eq!(out, b"{\"t\":\"1970-01-01T00:00:00\",\"d\":100.00,\"m\":{\"none\":null}}\n");
    assert!(RowEncoder::new(&OutputFormat::json_lines(), &columns).encode(&row, &mut out).is_err());
}

#[test]
fn a_path_is_found_only_in_text_that_is_valid_to_its_end() {
    let arena = Bump::new();
    let path = [JsonStep::Key("a".into()), JsonStep::Index(1)];
    for (text, found) in [
        (r#"{"b":[0,1],"a":[0,"x\n"]}"#, JsonFound::Str("x\n")),
        (r#"{"a":[0,1],"a":[0,1.50]}"#, JsonFound::Number("1.50")),
        (r#"{"a":[0, {"c": 1}]}"#, JsonFound::Nested(r#"{"c": 1}"#)),
        (r#"{"a":[0,null]}"#, JsonFound::Null),
        (r#"{"a":"text"}"#, JsonFound::Missing),
    ] {
        assert_eq!(find_json_path(text, &path, &arena), Ok(found));
    }
    assert!(find_json_path(r#"{"a":[0,1],"b":}"#, &path, &arena).is_err());
}
