//! Base64, URL escapes, digests and CSV.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::Digest;

use super::arguments::{Answer, Args, INVALID, Stop};
use crate::hcl::Value;
use crate::model::UNKNOWN_PART;
use crate::model::hex;

pub fn to_base64(args: &Args, encoding: &str) -> Answer {
    let text = args.known(0)?;
    args.budget.spend_on_text(text.len().saturating_mul(2))?;
    let bytes = match &*encoding.to_uppercase() {
        "UTF-8" => text.as_bytes().to_vec(),
        "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => return Err(Stop::Doubt),
    };
    Ok(Value::text(BASE64_STANDARD.encode(bytes)))
}

pub fn from_base64(args: &Args, encoding: &str) -> Answer {
    let bytes = match BASE64_STANDARD.decode(args.known(0)?.replace(['\r', '\n'], "")) {
        // Go ignores spare bits.
        Err(base64::DecodeError::InvalidLastSymbol { .. }) => return Err(Stop::Doubt),
        decoded => decoded.map_err(|_| INVALID)?,
    };
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units = bytes.chunks(2).map(|pair| pair.try_into().ok().map(unit));
        String::from_utf16(&units.collect::<Option<Vec<_>>>()?).ok()
    };
    let text = match &*encoding.to_uppercase() {
        "UTF-8" => return String::from_utf8(bytes).map(Value::text).map_err(|_| INVALID),
        "UTF-16LE" => utf16(u16::from_le_bytes),
        "UTF-16BE" => utf16(u16::from_be_bytes),
        _ => None,
    };
    text.map(Value::text).ok_or(Stop::Doubt)
}

pub fn hex_digest<D: Digest>(args: &Args) -> Answer {
    let digest = D::digest(args.known(0)?.as_bytes());
    Ok(Value::text(hex(&digest)))
}

pub fn base64_digest<D: Digest>(args: &Args) -> Answer {
    Ok(Value::text(BASE64_STANDARD.encode(&D::digest(args.known(0)?.as_bytes())[..])))
}

pub fn urlencode(args: &Args) -> Answer {
    let text = args.text(0)?;
    args.budget.spend_on_text(text.len().saturating_mul(3))?;
    let parts: Vec<_> = text.split(UNKNOWN_PART).map(crate::text::url_encoded).collect();
    Ok(Value::text(parts.join(&UNKNOWN_PART.to_string()).replace("%20", "+")))
}

pub fn urldecode(args: &Args) -> Answer {
    let text = args.known(0)?.replace('+', " ");
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let (hex, rest) = piece.split_at_checked(2).ok_or(INVALID)?;
        bytes.push(u8::from_str_radix(hex, 16).map_err(|_| INVALID)?);
        bytes.extend_from_slice(rest.as_bytes());
    }
    String::from_utf8(bytes).map(Value::text).map_err(|_| Stop::Doubt)
}

pub fn csvdecode(args: &Args) -> Answer {
    let text = args.known(0)?.replace("\r\n", "\n");
    args.budget.spend(text.matches([',', '\n']).count().saturating_mul(2))?;
    // Go keeps a byte order mark and a lone carriage return, and refuses a stray quote.
    if text.starts_with('\u{FEFF}') || text.contains('\r') || !quotes_are_regular(&text) {
        return Err(Stop::Doubt);
    }
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    let mut records = reader.records().map(|record| record.map_err(|_| INVALID));
    let names: Vec<std::sync::Arc<str>> =
        records.next().ok_or(INVALID)??.iter().map(Into::into).collect();
    if names.iter().collect::<std::collections::HashSet<_>>().len() < names.len() {
        return Err(INVALID);
    }
    let rows = records
        .map(|row| Ok(Value::object(names.iter().cloned().zip(row?.iter().map(Value::text)))));
    Ok(Value::list(rows.collect::<Answer<Vec<_>>>()?))
}

/// Whether each pair of quotes spans a whole field, or doubles a quote within one.
fn quotes_are_regular(text: &str) -> bool {
    let quotes = text.matches('"').count();
    let mut outside = text.split('"').enumerate().step_by(2);
    quotes.is_multiple_of(2)
        && outside.all(|(index, piece)| {
            piece.is_empty()
                || (index == 0 || piece.starts_with([',', '\n']))
                    && (index == quotes || piece.ends_with([',', '\n']))
        })
}
