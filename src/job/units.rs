//! Durations and sizes, as Flink's options write them.

use std::time::Duration;

const TIME_UNITS: [(&[&str], u64); 7] = [
    (&["ns", "nano", "nanosecond"], 1),
    (&["µs", "micro", "microsecond"], 1000),
    (&["", "ms", "milli", "millisecond"], 1_000_000),
    (&["s", "sec", "second"], 1_000_000_000),
    (&["m", "min", "minute"], 60_000_000_000),
    (&["h", "hour"], 3_600_000_000_000),
    (&["d", "day"], 86_400_000_000_000),
];

/// Each is 1,024 times the one before.
const SIZE_UNITS: [&[&str]; 5] = [
    &["b", "bytes", ""],
    &["kb", "k", "kib", "kibibytes"],
    &["mb", "m", "mib", "mebibytes"],
    &["gb", "g", "gib", "gibibytes"],
    &["tb", "t", "tib", "tebibytes"],
];

fn split(text: &str) -> Option<(u64, String)> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((number.parse().ok()?, unit.trim().to_lowercase()))
}

/// `5 min`, `30s`, `1000` for milliseconds, or ISO 8601's `PT5M`.
pub fn duration(text: &str) -> Option<Duration> {
    if let Some(iso) = text.trim().to_uppercase().strip_prefix('P') {
        let (days, time) = iso.split_once('T').unwrap_or((iso, ""));
        let parts = days.split_inclusive('D').filter(|it| it.ends_with('D'));
        let parts: Vec<&str> = parts.chain(time.split_inclusive(['H', 'M', 'S'])).collect();
        let is_whole = !parts.is_empty() && parts.concat() == iso.replacen('T', "", 1);
        let total = parts.into_iter().try_fold(0, |sum: u64, part| sum.checked_add(nanos(part)?));
        return total
            .filter(|_| is_whole && !iso.ends_with(char::is_numeric))
            .map(Duration::from_nanos);
    }
    nanos(text).map(Duration::from_nanos)
}

fn nanos(text: &str) -> Option<u64> {
    let (count, unit) = split(text)?;
    let singular = unit.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(&unit);
    count.checked_mul(TIME_UNITS.iter().find(|(names, _)| names.contains(&singular))?.1)
}

/// `128MB` is 128 × 1,024 × 1,024 bytes.
pub fn bytes(text: &str) -> Option<u64> {
    let (count, unit) = split(text)?;
    count.checked_mul(1 << (10 * SIZE_UNITS.iter().position(|names| names.contains(&&*unit))?))
}

pub fn show_bytes(bytes: u64) -> String {
    let power = (bytes.trailing_zeros() as usize / 10).min(SIZE_UNITS.len() - 1);
    format!("{} {}", bytes >> (10 * power), SIZE_UNITS[power][0].to_uppercase())
}
