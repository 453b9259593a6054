//! Exact decimals, and numbers as Java writes them.

use crate::short_text::POWERS_OF_TEN;

const MAX_PRECISION: u8 = 38;

/// Whether an unscaled value has at most `precision` digits.
pub fn fits_precision(unscaled: i128, precision: u8) -> bool {
    unscaled.unsigned_abs() < 10u128.pow(u32::from(precision.min(MAX_PRECISION)))
}

/// Reads `-12.5`, `+.5` or `1E+2` as an unscaled DECIMAL, rounding half away from zero as Flink
/// does. `None` if the text is no number or has too many digits before the point.
pub fn parse_decimal(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    let (unscaled, _) = parse_scaled(text, scale)?;
    fits_precision(unscaled, precision).then_some(unscaled)
}

/// Reads a number that is whole, however it is written: `42`, `42.0`, `4.2e1`.
pub fn parse_whole(text: &[u8]) -> Option<i64> {
    if let digits @ [_, ..] = text.strip_prefix(b"-").unwrap_or(text)
        && digits.len() <= 18
        && digits.iter().all(u8::is_ascii_digit)
    {
        let value = digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
        return Some(if digits.len() < text.len() { -value } else { value });
    }
    match parse_scaled(text, 0)? {
        (value, true) => i64::try_from(value).ok(),
        (_, false) => None,
    }
}

/// Gives the rounded value, and whether it is exact.
fn parse_scaled(text: &[u8], scale: u8) -> Option<(i128, bool)> {
    let (negative, text) = match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    };
    let (mantissa, exponent) = match text.iter().position(|byte| byte | 0x20 == b'e') {
        Some(at) => (&text[..at], str::from_utf8(&text[at + 1..]).ok()?.parse::<i32>().ok()?),
        None => (text, 0),
    };
    let (whole, fraction) = match mantissa.iter().position(|&byte| byte == b'.') {
        Some(at) => (&mantissa[..at], &mantissa[at + 1..]),
        None => (mantissa, &[][..]),
    };
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut digits_to_keep = whole.len() as i64 + i64::from(exponent) + i64::from(scale);
    let (mut value, mut exact, mut round_up) = (0i128, true, false);
    for byte in whole.iter().chain(fraction) {
        let digit = byte.checked_sub(b'0').filter(|digit| *digit <= 9)?;
        if digits_to_keep > 0 {
            value = value.checked_mul(10)?.checked_add(i128::from(digit))?;
        } else {
            exact &= digit == 0;
            round_up |= digits_to_keep == 0 && digit >= 5;
        }
        digits_to_keep -= 1;
    }
    if digits_to_keep > 0 && value != 0 {
        value = value.checked_mul(10i128.checked_pow(u32::try_from(digits_to_keep).ok()?)?)?;
    }
    value = value.checked_add(i128::from(round_up))?;
    Some((if negative { -value } else { value }, exact))
}

/// Changes the scale, rounding half away from zero. `None` if the result exceeds `precision`.
pub fn rescale_decimal(unscaled: i128, from_scale: u8, precision: u8, scale: u8) -> Option<i128> {
    let factor = 10i128.checked_pow(u32::from(scale.abs_diff(from_scale)));
    let value = match factor {
        _ if scale >= from_scale => unscaled.checked_mul(factor?)?,
        None => 0,
        Some(factor) => {
            let round_away = (unscaled % factor).abs() >= factor / 2;
            unscaled / factor + if round_away { unscaled.signum() } else { 0 }
        }
    };
    fits_precision(value, precision).then_some(value)
}

/// Writes every digit of the scale and no exponent: `100.0000`.
pub fn write_decimal(unscaled: i128, scale: u8, out: &mut Vec<u8>) {
    if unscaled < 0 {
        out.push(b'-');
    }
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(unscaled.unsigned_abs()).as_bytes();
    write_with_point(digits, digits.len() as i32 - i32::from(scale), out);
}

/// Writes as Java's `stripTrailingZeros().toString()`: `1E+2`, `12.34`, `1.5E-7`.
pub fn write_decimal_short(unscaled: i128, scale: u8, out: &mut Vec<u8>) {
    if unscaled == 0 {
        return out.push(b'0');
    }
    if unscaled < 0 {
        out.push(b'-');
    }
    let mut buffer = itoa::Buffer::new();
    let all = buffer.format(unscaled.unsigned_abs());
    let point = all.len() as i32 - i32::from(scale);
    let digits = all.trim_end_matches('0').as_bytes();
    if point <= digits.len() as i32 && point > -6 {
        return write_with_point(digits, point, out);
    }
    write_with_point(digits, 1, out);
    out.extend_from_slice(if point > 0 { b"E+" } else { b"E" });
    write_int(i64::from(point - 1), out);
}

/// `point` counts the digits before the point: at most all of them, and below 0 for `0.0…`.
fn write_with_point(digits: &[u8], point: i32, out: &mut Vec<u8>) {
    let (whole, fraction) = digits.split_at(point.max(0) as usize);
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if !fraction.is_empty() {
        out.push(b'.');
        out.resize(out.len() + (-point).max(0) as usize, b'0');
        out.extend_from_slice(fraction);
    }
}

#[inline]
pub fn write_int(value: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Writes as Java's `Double.toString`: `1.0`, `1.23456789E7`, `NaN`, `-Infinity`.
pub fn write_double(value: f64, out: &mut Vec<u8>) {
    write_java_style(value, zmij::Buffer::new().format(value), out);
}

/// Writes as Java's `Float.toString`.
pub fn write_float(value: f32, out: &mut Vec<u8>) {
    write_java_style(f64::from(value), zmij::Buffer::new().format(value), out);
}

fn write_java_style(value: f64, shortest: &str, out: &mut Vec<u8>) {
    if (1e-3..1e7).contains(&value.abs()) || value == 0.0 || value.is_nan() {
        return out.extend_from_slice(shortest.as_bytes());
    }
    if value < 0.0 {
        out.push(b'-');
    }
    if value.is_infinite() {
        return out.extend_from_slice(b"Infinity");
    }
    let unsigned = shortest.trim_start_matches('-');
    let (mantissa, exponent) = unsigned.split_once('e').unwrap_or((unsigned, "0"));
    let point = mantissa.find('.').unwrap_or(mantissa.len());
    let significant = mantissa.trim_matches(['0', '.']);
    let first = mantissa.len() - mantissa.trim_start_matches(['0', '.']).len();
    let shift = point as i64 - first as i64 - i64::from(first < point);
    let mut digits = significant.bytes().filter(u8::is_ascii_digit);
    out.extend(digits.next());
    out.push(b'.');
    out.push(digits.next().unwrap_or(b'0'));
    out.extend(digits);
    out.push(b'E');
    write_int(exponent.parse::<i64>().unwrap_or(0) + shift, out);
}

/// Reads a number, `NaN` or `Infinity`. `None` also for a finite number that is out of range.
pub fn parse_double(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite() || names_non_finite(text))
}

/// The double nearest to these digits with up to nineteen of them after the point.
#[inline(always)]
pub fn nearest_double(digits: u64, decimals: usize) -> f64 {
    let power = POWERS_OF_TEN[decimals];
    if digits < 1 << f64::MANTISSA_DIGITS {
        // Both are exact as doubles, so their quotient is rounded right.
        return digits as f64 / power as f64;
    }
    // The quotient has some ten bits more than a double. Its last says whether anything remains.
    let shift = 63 + digits.leading_zeros() - power.leading_zeros();
    let (scaled, power) = (u128::from(digits) << shift, u128::from(power));
    let quotient = (scaled / power) as u64 | u64::from(!scaled.is_multiple_of(power));
    quotient as f64 * f64::from_bits(u64::from(f64::MAX_EXP as u32 - 1 - shift) << 52)
}

/// As [`parse_double`], rounded once.
pub fn parse_float(text: &str) -> Option<f32> {
    text.parse().ok().filter(|value: &f32| value.is_finite() || names_non_finite(text))
}

fn names_non_finite(text: &str) -> bool {
    !text.bytes().any(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(write: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        write(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn the_nearest_double_is_the_one_that_rust_parses() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            // Halfway between two doubles, or next to that.
            let tie = (random.u64(1 << 53..1 << 54) | 1) * 5u64.pow(random.u32(..5));
            let near_tie = (tie << random.u32(..=tie.leading_zeros())) + random.u64(..3) - 1;
            for digits in [random.u64(..) >> random.u32(..20), near_tie] {
                let decimals = random.usize(..20);
                let text = format!("{digits}e-{decimals}");
                assert_eq!(Ok(nearest_double(digits, decimals)), text.parse(), "{text}");
            }
        }
    }

    #[test]
    fn decimals_round_half_away_from_zero_and_refuse_overflow() {
        let parse = |text: &str| parse_decimal(text.as_bytes(), 6, 4);
        assert_eq!(parse("1.23456"), Some(12346));
        assert_eq!(parse("-.00005"), Some(-1));
        assert_eq!(parse("5e-6"), Some(0));
        assert_eq!(parse("+1E+1"), Some(100_000));
        assert_eq!(parse("0e999999999"), Some(0));
        for bad in ["", ".", "-", "1e", "1.2.3", "1 ", "100", "99.99995", "1e999999999"] {
            assert_eq!(parse(bad), None, "{bad}");
        }
        assert_eq!(rescale_decimal(-125, 2, 5, 1), Some(-13));
        assert_eq!(rescale_decimal(124, 2, 5, 1), Some(12));
        assert_eq!(rescale_decimal(124, 2, 4, 4), None);
    }

    #[test]
    fn whole_numbers_may_be_written_with_a_point_but_not_have_a_fraction() {
        for good in ["42", "+42", "42.0", "4.2e1", "0000000000000000000000042"] {
            assert_eq!(parse_whole(good.as_bytes()), Some(42), "{good}");
        }
        assert_eq!(parse_whole(b"-9223372036854775808"), Some(i64::MIN));
        for bad in ["1.9", "", "-", "9223372036854775808", "1e-30"] {
            assert_eq!(parse_whole(bad.as_bytes()), None, "{bad}");
        }
    }

    #[test]
    fn decimals_are_written_as_java_writes_them() {
        for (unscaled, scale, plain, short) in [
            (1_000_000, 4, "100.0000", "1E+2"),
            (-1234, 2, "-12.34", "-12.34"),
            (1200, 2, "12.00", "12"),
            (1200, 0, "1200", "1.2E+3"),
            (0, 2, "0.00", "0"),
            (1, 6, "0.000001", "0.000001"),
            (15, 8, "0.00000015", "1.5E-7"),
        ] {
            assert_eq!(text(|out| write_decimal(unscaled, scale, out)), plain);
            assert_eq!(text(|out| write_decimal_short(unscaled, scale, out)), short);
        }
    }

    #[test]
    fn doubles_are_written_as_java_writes_them() {
        for java in [
            "1.0",
            "-0.0",
            "0.001",
            "9.9E-4",
            "1.0E-5",
            "9999999.0",
            "1.0E7",
            "1.23456789E7",
            "-1.5E300",
            "1.05E-20",
            "NaN",
            "-Infinity",
        ] {
            assert_eq!(text(|out| write_double(parse_double(java).unwrap(), out)), java);
        }
        assert_eq!(text(|out| write_float(0.1, out)), "0.1");
        assert_eq!(text(|out| write_float(3.4e38, out)), "3.4E38");
        assert_eq!((parse_double("1e999"), parse_float("1e39")), (None, None));
    }
}
