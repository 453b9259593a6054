//! Pins the bytes of stored records. If a test here fails, the change needs a new format version
//! and a migration, and these bytes must still be read.

use std::fmt::Debug;

use serde::Serialize;

use super::*;
use crate::data::Reason;

fn pin<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T, base64: &str) {
    assert_eq!(base64_simd::STANDARD.encode_to_string(codec::encode(value).unwrap()), base64);
    let bytes = base64_simd::STANDARD.decode_to_vec(base64).unwrap();
    assert_eq!(&codec::decode::<T>(&bytes, "pinned").unwrap(), value);
}

fn lane() -> Lane {
    Lane::Kafka { topic: "t".into(), partition: 1, epoch: "e".into() }
}

fn folder() -> FolderId {
    FolderId { layout: LayoutId(2), path: "k=v".into() }
}

const EXTENT: Extent = Extent { offset: 3, bytes: 4, crc: 5 };
const DIGEST: Digest = Digest { bytes: 6, crc: 7 };
const RUN: Run = Run { lane: LaneId(8), first: 9, last: 10, slices: 2, rows: 11 };

fn part() -> Part {
    Part { upload_index: 1, number: 2, etag: "etag".into(), digest: DIGEST, runs: vec![RUN] }
}

#[test]
fn version_1_of_a_head() {
    let coverage = serde_json::json!({
        "generations": [{ "number": 1, "began_ms": 2, "packed": [3, 4] }],
        "spans": [{
            "generation": 1, "samples": [{ "offset": 5, "fingerprint": 6, "latest_ms": 7 }],
            "earliest_ms": 8, "implausible_ms": [9, 9], "sparse": true,
        }],
    });
    let dead_letters_by_reason = [(Reason::Malformed, 6), (Reason::OverLimit, 7)].into();
    let head = Head {
        version: 0,
        lane: lane(),
        seq: 1,
        stamp: 2,
        last_attempt: SegmentId(3),
        committed_ms: Some(4),
        coverage: serde_json::from_value(coverage).unwrap(),
        watermark_ms: Some(5),
        advanced_ms: Some(6),
        totals: Totals {
            records: 1,
            rows: 2,
            default_partition_rows: 3,
            tombstones: 4,
            filtered: 5,
            dead_letters_by_reason,
        },
        unparted: vec![Unparted { folder: 7, bytes: 8 }],
        read_mark: Some(ReadMark { bytes: 9, lines: 10, hash: 11 }),
    };
    pin(
        &head,
        "AQABdAIBZQECAwAAAAAAAAAAAAAAAAAAAAEIAQEBBAEGCAEBAQoGAQ4BEAESEgEBCgEMAQIDBAUCAAYEBwEHCAEJCgs=",
    );
}

#[test]
fn version_1_of_entries_and_segments() {
    let slice = Slice { folder: folder(), extent: EXTENT, rows: 6, packed: true };
    let entry =
        |index| Entry { segment: SegmentId(1), segment_lanes: 2, stamp: 3, committed_ms: 4, index };
    pin(&entry(Index::Inline(vec![slice])), "AQEAAAAAAAAAAAAAAAAAAAACAwgAAQIAAAAAAAAAA2s9dgMEBQYB");
    pin(
        &entry(Index::InSegment { extent: EXTENT, slices: 7 }),
        "AQEAAAAAAAAAAAAAAAAAAAACAwgBAwQFBw==",
    );
    let lanes = vec![StagedLane { lane: lane(), head_version: 2, seq: 3, index: EXTENT }];
    let manifest = Manifest { ledger: LedgerId(1), layouts: vec!["{}".into()], lanes };
    let segment = SegmentBuilder::default().finish(&manifest).unwrap().concat();
    assert_eq!(
        base64_simd::STANDARD.encode_to_string(segment),
        "AQEAAAAAAAAAAQJ7fQEAAXQCAWUCAwMEBRkAAAAAG3aIc2lsdA=="
    );
}

#[test]
fn version_1_of_folders_uploads_and_files() {
    let (name, upload_id) = ("name".to_owned(), Some("id".into()));
    let file = PlannedFile {
        name: name.clone(),
        upload_id,
        parts: vec![part()],
        tail: vec![RUN],
        tail_bytes: 3,
    };
    let (marks, plan) = ([(LaneId(4), 5)].into(), Some(Plan { files: vec![file] }));
    pin(
        &Folder { version: 0, rolls: 1, epoch: 2, first_upload: 3, marks, plan },
        "AQECAwEEAAAAAAAAAAUBAQRuYW1lAQJpZAEBAgRldGFnBgcBCAAAAAAAAAAJCgILAQgAAAAAAAAACQoCCwM=",
    );
    pin(
        &LaneParts { folder: FolderKey(1), epoch: 2, through: 3, parts: vec![part()] },
        "AQEAAAAAAAAAAAAAAAAAAAACAwEBAgRldGFnBgcBCAAAAAAAAAAJCgIL",
    );
    let open = OpenUpload {
        folder: folder(),
        index: 1,
        name: name.clone(),
        id: "id".into(),
        started_ms: 2,
    };
    pin(&open, "AQIAAAAAAAAAA2s9dgEEbmFtZQJpZAQ=");
    pin(
        &PublishedFile { folder: folder(), roll: 1, name, rows: 2, digest: DIGEST },
        "AQIAAAAAAAAAA2s9dgEEbmFtZQIGBw==",
    );
}

#[test]
fn names_keep_their_hashes() {
    let file = Lane::File { path: "p".into(), first_line_hash: 1, edition: 2 };
    let lanes = vec![lane(), file, Lane::Redrive { layout: LayoutId(3) }];
    pin(&lanes, "AQMAAXQCAWUBAXABAgIDAAAAAAAAAA==");
    let ids: Vec<String> = lanes.iter().map(|lane| lane.id().to_string()).collect();
    assert_eq!(ids.join(" "), "397e66b8125b9154 da3c785db049b697 a8c35aaafac11a45");
    assert_eq!(folder().key().to_string(), "21852f44815f26735f8a0ee1df9c5f92");
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let message = codec::decode::<Digest>(&[2, 6, 7], "the item").unwrap_err().to_string();
    assert!(message.contains("format version 2") && message.contains("upgrade"), "{message}");
}
