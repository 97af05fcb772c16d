//! Writing canonical JSON in one pass, with no tree of values in between.
//!
//! `serde_json` writes the members of an object in the order in which they come. The formatter
//! notes where each one lies in the output and, when the object ends, moves them if they are out of
//! order.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, Serializer};

use super::recognize::is_canonical;
use crate::base::error::{Error, Result};
use crate::base::json;

/// The canonical bytes of `value`, without the members of its outermost object named in `left_out`.
pub(crate) fn to_vec_without<T: Serialize + ?Sized>(
    value: &T,
    left_out: &[&str],
) -> Result<Vec<u8>> {
    let output = RefCell::new(Vec::with_capacity(2048));
    let formatter = CanonicalFormatter {
        output: &output,
        left_out,
        members: Vec::with_capacity(32),
        objects: Vec::new(),
        scratch: Vec::new(),
    };

    value
        .serialize(&mut Serializer::with_formatter(SharedOutput(&output), formatter))
        .map_err(|error| Error::invalid(format!("the value has no canonical JSON: {error}")))?;
    Ok(output.into_inner())
}

/// The output buffer, shared between the serializer, which appends, and the formatter, which
/// reorders.
///
/// `serde_json` hands a formatter only a writer, through which nothing can be read back or moved.
struct SharedOutput<'a>(&'a RefCell<Vec<u8>>);

impl Write for SharedOutput<'_> {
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
    /// Just past the key's closing quote.
    key_end: usize,
    end: usize,
    /// The key is ASCII without escapes, so its bytes sort as its UTF-16 code units do.
    is_plain: bool,
    /// The key's first eight bytes as a big-endian number, which settles most comparisons.
    prefix: u64,
}

impl Member {
    /// The key as it was written, without its quotes.
    #[inline]
    fn key<'a>(&self, output: &'a [u8]) -> &'a [u8] {
        &output[self.start + 1..self.key_end - 1]
    }
}

/// `serde_json` already escapes strings as the RFC asks; this adds key order and numbers.
struct CanonicalFormatter<'a> {
    output: &'a RefCell<Vec<u8>>,
    left_out: &'a [&'a str],
    /// The members written so far of all the objects that are still open.
    members: Vec<Member>,
    /// For each open object, the index of its first member.
    objects: Vec<usize>,
    /// A copy of one object's members while they are moved. It is kept to save allocations.
    scratch: Vec<u8>,
}

impl CanonicalFormatter<'_> {
    /// Sorts the object that has just ended, whose members start at the index `first`.
    fn sort_members(&mut self, first: usize) -> io::Result<()> {
        let mut output = self.output.borrow_mut();
        let members = &mut self.members[first..];
        let is_ascending = |output: &[u8], members: &[Member]| {
            members.is_sorted_by(|a, b| compare_keys(output, a, b).is_lt())
        };

        // Most maps come in order already, and then nothing has to move.
        if is_ascending(&output, members) {
            return Ok(());
        }

        let start = members.first().map_or(output.len(), |member| member.start);
        members.sort_unstable_by(|a, b| compare_keys(&output, a, b));

        // After sorting, only two equal keys can fail to ascend.
        if !is_ascending(&output, members) {
            return Err(io::Error::other("an object repeats a key"));
        }

        self.scratch.clear();
        self.scratch.extend_from_slice(&output[start..]);
        output.truncate(start);
        for member in members {
            output.extend_from_slice(&self.scratch[member.start - start..member.end - start]);
            output.push(b',');
        }

        // No comma follows the last member.
        output.pop();
        Ok(())
    }
}

#[inline]
fn compare_keys(output: &[u8], a: &Member, b: &Member) -> Ordering {
    if a.is_plain && b.is_plain {
        return a.prefix.cmp(&b.prefix).then_with(|| a.key(output).cmp(b.key(output)));
    }
    compare_as_utf16(output, a, b)
}

/// The order that the RFC prescribes. It differs from that of the bytes only for unusual keys.
#[cold]
fn compare_as_utf16(output: &[u8], a: &Member, b: &Member) -> Ordering {
    let text = |member: &Member| {
        serde_json::from_slice::<String>(&output[member.start..member.key_end]).unwrap_or_default()
    };
    text(a).encode_utf16().cmp(text(b).encode_utf16())
}

impl Formatter for CanonicalFormatter<'_> {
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

        let value = json::parse(raw.as_bytes(), json::NESTING_CEILING).map_err(io::Error::other)?;
        let canonical = to_vec_without(&value, &[]).map_err(io::Error::other)?;
        writer.write_all(&canonical)
    }

    fn begin_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.objects.push(self.members.len());
        writer.write_all(b"{")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, writer: &mut W, _: bool) -> io::Result<()> {
        // `serde_json` says whether the key is the first, but does not know of members that were
        // left out.
        let follows_a_member = self.objects.last().is_some_and(|first| *first < self.members.len());
        if follows_a_member {
            writer.write_all(b",")?;
        }

        let start = self.output.borrow().len();
        self.members.push(Member { start, key_end: start, end: start, is_plain: true, prefix: 0 });
        Ok(())
    }

    fn end_object_key<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        let output = self.output.borrow();
        let Some(member) = self.members.last_mut() else { return Ok(()) };
        member.key_end = output.len();
        let key = output.get(member.start + 1..member.key_end - 1).unwrap_or_default();

        // With `&` and no early exit, the compiler can test many bytes at once.
        member.is_plain = key.iter().fold(true, |all, &byte| all & (byte < 0x80) & (byte != b'\\'));

        // A short key is padded with zeros, so that it sorts before the keys that start with it.
        let byte_at = |index: usize| key.get(index).map_or(0, |byte| u64::from(*byte));
        member.prefix = (0..8).fold(0, |prefix, index| prefix << 8 | byte_at(index));
        Ok(())
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        let mut output = self.output.borrow_mut();
        let is_first = self.members.len() == 1;
        let Some(member) = self.members.last_mut() else { return Ok(()) };
        member.end = output.len();

        let is_outermost = self.objects.len() == 1;
        if is_outermost && self.left_out.iter().any(|name| name.as_bytes() == member.key(&output)) {
            // The comma before the member goes with it.
            let cut = if is_first { member.start } else { member.start - 1 };
            output.truncate(cut);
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
