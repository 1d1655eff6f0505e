//! Format 1's checksum: the CRC-32 of the text as it was first written, with `""` for the checksum.
//!
//! That text has its writer's spelling of floats. A file that is as it was written is checked as it
//! stands. One that was laid out anew is written again here, in each spelling that writers used.

use std::io::{self, Write};

use serde::Serialize;

use super::Document;

/// Whether the `stated` checksum is right. `document` is what `json` holds, with an empty checksum.
pub fn matches(stated: &str, json: &[u8], document: &Document) -> bool {
    let has_stated_sum = |text: &[u8]| format!("{:08x}", crc32fast::hash(text)) == stated;
    let field = format!(r#""checksum":"{stated}""#);
    let as_it_stands = String::from_utf8_lossy(json).replacen(&field, r#""checksum":"""#, 1);
    has_stated_sum(as_it_stands.as_bytes())
        || ["+", ""].into_iter().any(|plus| has_stated_sum(&rewritten(document, Spelling { plus })))
}

fn rewritten(document: &Document, spelling: Spelling) -> Vec<u8> {
    let mut serializer = serde_json::Serializer::with_formatter(Vec::new(), spelling);
    document.serialize(&mut serializer).expect("a document has only text keys");
    serializer.into_inner()
}

/// Compact JSON, with floats as the writers of format 1 spelt them.
struct Spelling {
    /// What comes before a positive exponent.
    plus: &'static str,
}

impl serde_json::ser::Formatter for Spelling {
    fn write_f64<W: ?Sized + Write>(&mut self, writer: &mut W, float: f64) -> io::Result<()> {
        let sign = if float.is_sign_negative() { "-" } else { "" };
        let scientific = shortest(float.abs());
        let (mantissa, exponent) =
            scientific.split_once('e').expect("it is in scientific notation");
        let exponent: i32 = exponent.parse().expect("an exponent is an integer");
        let digits = mantissa.replace('.', "");
        match exponent {
            -5..0 => write!(writer, "{sign}0.{}{digits}", "0".repeat((-exponent - 1) as usize)),
            0..16 => {
                let point = exponent as usize + 1;
                let padded = format!("{digits:0<width$}", width = point + 1);
                write!(writer, "{sign}{}.{}", &padded[..point], &padded[point..])
            }
            16.. => write!(writer, "{sign}{mantissa}e{}{exponent}", self.plus),
            _ => write!(writer, "{sign}{scientific}"),
        }
    }
}

/// The fewest digits that give `float` back, in scientific notation. Of two that are equally near
/// it is the even one, where Rust's own shortest form takes the greater.
fn shortest(float: f64) -> String {
    let text = format!("{float:e}");
    let decimals = text.bytes().take_while(|&byte| byte != b'e').count().saturating_sub(2);
    let rounded_to_even = format!("{float:.decimals$e}");
    if rounded_to_even.parse() == Ok(float) { rounded_to_even } else { text }
}

#[cfg(test)]
mod tests {
    use serde_json::ser::Formatter;

    use super::*;

    #[test]
    fn floats_are_spelt_as_they_were() {
        let cases = [
            (0.0, "0.0"),
            (-45.0, "-45.0"),
            (1200.0, "1200.0"),
            (12.75, "12.75"),
            (0.3, "0.3"),
            (1.5e-5, "0.000015"),
            (1.5e-6, "1.5e-6"),
            (1e15, "1000000000000000.0"),
            (1e16, "1e+16"),
            (-2.5e21, "-2.5e+21"),
            (2f64.powi(-25), "2.9802322387695312e-8"),
        ];
        for (float, expected) in cases {
            let mut text = Vec::new();
            Spelling { plus: "+" }.write_f64(&mut text, float).unwrap();
            assert_eq!(String::from_utf8(text).unwrap(), expected);
        }
    }
}
