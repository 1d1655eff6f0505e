//! Format 2's checksum, which is of a document's values and not of its text. Spaces, the order of
//! keys, escapes and the spelling of numbers do not change it.
//!
//! A value's digest is the CRC-32 of a letter for its type and then its content. The content of an
//! array or an object is the digests of its parts, so one pass over the text is enough.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::Result;
use crate::format::parse;

/// Eight hex digits: the digest of the document without its `checksum` key.
pub fn checksum(json: &[u8]) -> Result<String> {
    let mut members: BTreeMap<String, Digest> = parse(json)?;
    members.remove("checksum");
    let members = members.iter().map(|(key, &value)| [Digest::of_text(key), value]);
    Ok(format!("{:08x}", u32::from_be_bytes(Digest::of_object(members.collect()).0)))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Digest([u8; 4]);

impl Digest {
    fn new(letter: u8, content: &[u8]) -> Self {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(&[letter]);
        hasher.update(content);
        Self(hasher.finalize().to_be_bytes())
    }

    fn of_text(text: &str) -> Self {
        Self::new(b's', text.as_bytes())
    }

    fn of_number(number: f64) -> Self {
        // Adding zero turns -0.0 into 0.0.
        Self::new(b'd', &(number + 0.0).to_be_bytes())
    }

    /// Each member is the digests of a key and of its value.
    fn of_object(mut members: Vec<[Self; 2]>) -> Self {
        members.sort_unstable();
        let content: Vec<u8> = members.iter().flatten().flat_map(|digest| digest.0).collect();
        Self::new(b'o', &content)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(DigestVisitor)
    }
}

struct DigestVisitor;

type Visited<E> = std::result::Result<Digest, E>;

impl<'de> Visitor<'de> for DigestVisitor {
    type Value = Digest;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Visited<E> {
        Ok(Digest::new(b'n', &[]))
    }

    fn visit_bool<E>(self, flag: bool) -> Visited<E> {
        Ok(Digest::new(b'b', &[flag.into()]))
    }

    fn visit_i64<E>(self, number: i64) -> Visited<E> {
        Ok(Digest::of_number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Visited<E> {
        Ok(Digest::of_number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Visited<E> {
        Ok(Digest::of_number(number))
    }

    fn visit_str<E>(self, text: &str) -> Visited<E> {
        Ok(Digest::of_text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Visited<A::Error> {
        let mut content = Vec::new();
        while let Some(Digest(bytes)) = items.next_element()? {
            content.extend(bytes);
        }
        Ok(Digest::new(b'a', &content))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Visited<A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = entries.next_entry()? {
            members.push([key, value]);
        }
        Ok(Digest::of_object(members))
    }
}
