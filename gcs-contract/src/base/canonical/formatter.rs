//! Writing canonical JSON in one pass, with no tree of values in between.
//!
//! `serde_json` writes the members of an object in the order in which they come. The formatter notes
//! where each one lies in the output and, when the object ends, moves them if they are out of order.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, Serializer};

use super::recognize::is_canonical;
use crate::base::error::{Error, Result};
use crate::base::json;

/// Likewise, without these members of the outermost object.
pub(crate) fn to_vec_without<T: Serialize + ?Sized>(
    value: &T,
    left_out: &[&str],
) -> Result<Vec<u8>> {
    let output = RefCell::new(Vec::with_capacity(2048));
    let formatter = Canonical {
        output: &output,
        left_out,
        members: Vec::with_capacity(32),
        objects: Vec::new(),
        scratch: Vec::new(),
    };
    value
        .serialize(&mut Serializer::with_formatter(Shared(&output), formatter))
        .map_err(|error| Error::invalid(format!("the value has no canonical JSON: {error}")))?;
    Ok(output.into_inner())
}

/// The serializer writes here while the formatter, which sees no buffer of its own, reorders it.
struct Shared<'a>(&'a RefCell<Vec<u8>>);

impl Write for Shared<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.borrow_mut().extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Where one `"key":value` lies in the output.
#[derive(Clone, Copy)]
struct Member {
    start: usize,
    key_end: usize,
    end: usize,
    /// The key is ASCII without escapes, so its bytes sort as its UTF-16 code units do.
    plain: bool,
    /// Its first eight bytes, which settle most comparisons.
    prefix: u64,
}

/// `serde_json` already escapes strings as the RFC asks; this adds key order and numbers.
struct Canonical<'a> {
    output: &'a RefCell<Vec<u8>>,
    left_out: &'a [&'a str],
    members: Vec<Member>,
    /// For each open object, the index of its first member.
    objects: Vec<usize>,
    scratch: Vec<u8>,
}

impl Canonical<'_> {
    fn sort_members(&mut self, first: usize) -> io::Result<()> {
        let mut output = self.output.borrow_mut();
        let members = &mut self.members[first..];
        let ascending = |output: &[u8], members: &[Member]| {
            members.is_sorted_by(|a, b| compare_keys(output, a, b).is_lt())
        };
        if ascending(&output, members) {
            return Ok(());
        }
        let start = members.first().map_or(output.len(), |member| member.start);
        members.sort_unstable_by(|a, b| compare_keys(&output, a, b));
        if !ascending(&output, members) {
            return Err(io::Error::other("an object repeats a key"));
        }
        self.scratch.clear();
        self.scratch.extend_from_slice(&output[start..]);
        output.truncate(start);
        for member in members {
            output.extend_from_slice(&self.scratch[member.start - start..member.end - start]);
            output.push(b',');
        }
        output.pop();
        Ok(())
    }
}

#[inline]
fn compare_keys(output: &[u8], a: &Member, b: &Member) -> Ordering {
    if a.plain && b.plain {
        let key = |member: &Member| &output[member.start + 1..member.key_end - 1];
        return a.prefix.cmp(&b.prefix).then_with(|| key(a).cmp(key(b)));
    }
    compare_as_utf16(output, a, b)
}

#[cold]
fn compare_as_utf16(output: &[u8], a: &Member, b: &Member) -> Ordering {
    let text = |member: &Member| {
        serde_json::from_slice::<String>(&output[member.start..member.key_end]).unwrap_or_default()
    };
    text(a).encode_utf16().cmp(text(b).encode_utf16())
}

impl Formatter for Canonical<'_> {
    fn write_f32<W: ?Sized + Write>(&mut self, writer: &mut W, value: f32) -> io::Result<()> {
        self.write_f64(writer, value.into())
    }

    fn write_f64<W: ?Sized + Write>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        writer.write_all(ryu_js::Buffer::new().format(value).as_bytes())
    }

    /// Reached only under `arbitrary_precision`. Reads the digits as the default build would.
    fn write_number_str<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        text: &str,
    ) -> io::Result<()> {
        match (text.parse::<u64>(), text.parse::<i64>(), text.parse::<f64>()) {
            (Ok(number), ..) => CompactFormatter.write_u64(writer, number),
            (_, Ok(number), _) => CompactFormatter.write_i64(writer, number),
            (.., Ok(number)) if number.is_finite() => self.write_f64(writer, number),
            _ => Err(io::Error::other("a number is out of range")),
        }
    }

    fn write_raw_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        raw: &str,
    ) -> io::Result<()> {
        if is_canonical(raw) {
            return writer.write_all(raw.as_bytes());
        }
        let parsed = json::parse(raw.as_bytes(), json::NESTING_CEILING);
        writer.write_all(
            &parsed.and_then(|value| to_vec_without(&value, &[])).map_err(io::Error::other)?,
        )
    }

    fn begin_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.objects.push(self.members.len());
        writer.write_all(b"{")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, writer: &mut W, _: bool) -> io::Result<()> {
        if self.objects.last().is_some_and(|first| *first < self.members.len()) {
            writer.write_all(b",")?;
        }
        let start = self.output.borrow().len();
        self.members.push(Member { start, key_end: start, end: start, plain: true, prefix: 0 });
        Ok(())
    }

    fn end_object_key<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        let output = self.output.borrow();
        if let Some(member) = self.members.last_mut() {
            member.key_end = output.len();
            let key = output.get(member.start + 1..member.key_end - 1).unwrap_or_default();
            member.plain =
                key.iter().fold(true, |all, &byte| all & (byte < 0x80) & (byte != b'\\'));
            member.prefix =
                (0..8).fold(0, |sum, at| sum << 8 | key.get(at).map_or(0, |it| u64::from(*it)));
        }
        Ok(())
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        let (mut output, is_first) = (self.output.borrow_mut(), self.members.len() == 1);
        let Some(member) = self.members.last_mut() else { return Ok(()) };
        member.end = output.len();
        let is_named =
            |name: &&str| name.as_bytes() == &output[member.start + 1..member.key_end - 1];
        if self.objects.len() == 1 && self.left_out.iter().any(is_named) {
            output.truncate(member.start - usize::from(!is_first));
            self.members.pop();
        }
        Ok(())
    }

    fn end_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        let first = self.objects.pop().unwrap_or_default();
        self.sort_members(first)?;
        self.members.truncate(first);
        writer.write_all(b"}")
    }
}
