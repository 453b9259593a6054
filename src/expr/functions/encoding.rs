//! Digests, base64, UTF-8 and UUIDs.

use md5::Digest;

use super::Takes::{Any, Text, Whole};
use super::{Call, Function, function};
use crate::data::{DataType, Value};
use crate::expr::failure::Cause;
use crate::expr::frame::Checked;
use crate::expr::graph::Built;

pub const FUNCTIONS: &[Function] = &[
    function("MD5", &[Text], digest::<md5::Md5>),
    function("SHA1", &[Text], digest::<sha1::Sha1>),
    function("SHA256", &[Text], digest::<sha2::Sha256>),
    function("SHA512", &[Text], digest::<sha2::Sha512>),
    function("SHA2", &[Text, Whole], |call| match call.literal_int(1, "length")? {
        224 => digest::<sha2::Sha224>(call),
        256 => digest::<sha2::Sha256>(call),
        384 => digest::<sha2::Sha384>(call),
        512 => digest::<sha2::Sha512>(call),
        _ => Err(call.args[1].at.fault("write 224, 256, 384 or 512")),
    }),
    function("ENCODE", &[Text, Text], |call| recode(call, DataType::Bytes)),
    function("DECODE", &[Any, Text], |call| {
        if call.type_of(0) == DataType::Bytes {
            recode(call, DataType::String)
        } else {
            Err(call.mismatch())
        }
    }),
    function("UUID", &[], |call| {
        // Each call gives a value of its own, so two must not become one node.
        let name = format!("UUID {}", call.graph.nodes.len());
        call.graph.add(&name, call.at, &[], DataType::String, |frame| {
            let mut text = uuid::Uuid::encode_buffer();
            Ok(Value::Str(
                frame.arena.alloc_str(uuid::Uuid::new_v4().hyphenated().encode_lower(&mut text)),
            ))
        })
    }),
    function("TO_BASE64", &[Text], |call| {
        call.strict(DataType::String, |[text], frame| {
            frame.text(|out| base64_simd::STANDARD.encode_append(text.text(), out))
        })
    }),
    function("FROM_BASE64", &[Text], |call| {
        call.strict(DataType::String, |[text], frame| {
            let encoded = frame.arena.alloc_slice_copy(text.text().as_bytes());
            let decoded =
                base64_simd::forgiving_decode_inplace(encoded).map_err(|_| Cause::BadArgument)?;
            frame.text(|out| out.extend_from_slice(decoded))
        })
    }),
];

fn recode(call: &mut Call<'_>, to: DataType) -> Built {
    if !["UTF-8", "UTF8"].contains(&&*call.literal_text(1, "character set")?.to_uppercase()) {
        return Err(call.args[1].at.fault("silt has only 'UTF-8'"));
    }
    call.graph.cast(&call.args[0], &to)
}

fn digest<D: Digest>(call: &mut Call<'_>) -> Built {
    call.strict(DataType::String, |[text], frame| {
        let hex =
            |byte: u8| [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]);
        frame.text(|out| out.extend(D::digest(text.text()).into_iter().flat_map(hex)))
    })
}
