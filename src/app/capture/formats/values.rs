//! Cuts text into JSON values without parsing them, so that memory is bounded by the largest, and one
//! that is broken costs no other. An outermost array gives its items.

use std::io::{self, BufRead};

use crate::base::json::BLANK_BYTES;

const INVALID: &str = "is not valid JSON";
const CUT_SHORT: &str = "is cut short; if the file is still being written, import it again later";
const TOO_LARGE: &str = "is one value of more than 64 MiB; save its parts one to a line";
const LARGEST: usize = 64 << 20;

pub(super) struct Value {
    /// Or why there are none.
    pub bytes: Result<Vec<u8>, &'static str>,
    pub line: u64,
    /// The number of its array, or 0.
    pub group: u64,
}

pub(super) struct Values<R> {
    text: R,
    line: u64,
    arrays: u64,
    in_array: bool,
    array_line: u64,
    /// A whole value has stood on one line, so a value that its line does not end is broken.
    by_lines: bool,
}

/// Where in a value the scan is.
#[derive(Default)]
struct Scan {
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The last byte outside a string that was no space.
    last: u8,
    after_break: bool,
}

enum Step {
    Goes,
    EndsWithIt,
    EndedBefore,
    Broken,
}

impl Scan {
    /// In the outermost object a name follows a comma.
    fn awaits_value(&self) -> bool {
        b"[:".contains(&self.last) || (self.last == b',' && self.depth > 1)
    }

    fn step(&mut self, byte: u8, by_lines: bool, in_array: bool) -> Step {
        let after_break = std::mem::replace(&mut self.after_break, byte == b'\n');
        match byte {
            // An array's later items may be whole.
            b'\n' if self.in_string && in_array && !by_lines => self.in_string = false,
            b'\n' if self.in_string || (by_lines && self.depth > 0) => return Step::Broken,
            _ if self.escaped => self.escaped = false,
            b'\\' if self.in_string => self.escaped = true,
            b'"' if self.in_string && self.depth == 0 => return Step::EndsWithIt,
            b'"' if self.in_string || self.depth > 0 || self.last == 0 => {
                self.in_string = !self.in_string
            }
            _ if self.in_string => {}
            // It is a word, or a line of something else than JSON.
            b'\n' if self.depth == 0 => return Step::EndedBefore,
            b',' | b']' if self.depth == 0 && in_array => return Step::EndedBefore,
            b'{' if after_break && !in_array && !self.awaits_value() => {
                return Step::Broken;
            }
            b'{' | b'[' if self.depth > 0 || self.last == 0 => self.depth += 1,
            b'}' | b']' if self.depth == 1 => return Step::EndsWithIt,
            b'}' | b']' if self.depth > 1 => self.depth -= 1,
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            self.last = byte.max(1);
        }
        Step::Goes
    }
}

impl<R: BufRead> Values<R> {
    pub fn new(text: R) -> Self {
        Self { text, line: 1, arrays: 0, in_array: false, array_line: 0, by_lines: false }
    }

    /// Goes to the start of the next value. False at the end of the text, or of an array's line.
    fn seek(&mut self) -> io::Result<bool> {
        for _ in 0..BLANK_BYTES {
            let Some(byte) = self.text.fill_buf()?.first() else { return Ok(false) };
            match byte {
                b'\n' if self.in_array && self.by_lines => return Ok(false),
                b'\n' => self.line += 1,
                b'[' if !self.in_array => {
                    (self.in_array, self.arrays, self.array_line) =
                        (true, self.arrays + 1, self.line)
                }
                b']' if self.in_array => {
                    (self.in_array, self.by_lines) =
                        (false, self.by_lines || self.line == self.array_line)
                }
                // The last four are a byte-order mark, as where files were joined, and an old end mark.
                b' ' | b'\t' | b'\r' | b',' | 0xef | 0xbb | 0xbf | 0x1a => {}
                _ => return Ok(true),
            }
            self.text.consume(1);
        }
        Err(io::Error::other(format!(
            "it has more than 1 MiB of blank space before line {}",
            self.line
        )))
    }

    /// An array that does not end. Unless it is one line of many, there is no telling what is lost.
    fn unclosed(&mut self, line: u64) -> io::Result<Value> {
        self.in_array = false;
        let why = format!("the item at line {line} is cut short, or lacks a quote or a bracket");
        self.by_lines
            .then_some(Value { bytes: Err(CUT_SHORT), line, group: self.arrays })
            .ok_or_else(|| io::Error::other(why))
    }

    pub fn next(&mut self) -> io::Result<Option<Value>> {
        if !self.seek()? {
            return Ok(if self.in_array { Some(self.unclosed(self.line)?) } else { None });
        }
        let (line, group) = (self.line, if self.in_array { self.arrays } else { 0 });
        let (mut scan, mut bytes, mut size, mut end) = (Scan::default(), Vec::new(), 0, None);
        while end.is_none() {
            let chunk = self.text.fill_buf()?;
            if chunk.is_empty() {
                if self.in_array {
                    return self.unclosed(line).map(Some);
                }
                end = Some(if scan.depth > 0 || scan.in_string { Err(CUT_SHORT) } else { Ok(()) });
            }
            let mut used = 0;
            while end.is_none() && used < chunk.len() {
                if scan.in_string && !scan.escaped {
                    used += memchr::memchr3(b'"', b'\\', b'\n', &chunk[used..])
                        .unwrap_or(chunk.len() - used - 1);
                }
                let (taken, ending) = match scan.step(chunk[used], self.by_lines, self.in_array) {
                    Step::Goes => (1, None),
                    Step::EndsWithIt => (1, Some(Ok(()))),
                    Step::EndedBefore => (0, Some(Ok(()))),
                    Step::Broken => (0, Some(Err(INVALID))),
                };
                (used, end) = (used + taken, ending);
            }
            size += used;
            if size <= LARGEST {
                bytes.extend_from_slice(&chunk[..used]);
            }
            self.line += memchr::memchr_iter(b'\n', &chunk[..used]).count() as u64;
            self.text.consume(used);
        }
        let end = end.unwrap_or(Ok(()));
        self.in_array &= end.is_ok();
        self.by_lines |=
            end.is_ok() && !self.in_array && self.line == line && bytes.starts_with(b"{");
        let bytes = end.and(if size > LARGEST { Err(TOO_LARGE) } else { Ok(bytes) });
        Ok(Some(Value { bytes, line, group }))
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::Values;

    fn cut(text: &str) -> String {
        let [bytewise, whole] = [1, 4_096].map(|capacity| {
            let mut values = Values::new(BufReader::with_capacity(capacity, text.as_bytes()));
            let all = std::iter::from_fn(|| values.next().unwrap()).map(|value| {
                let text = value
                    .bytes
                    .map_or_else(|why| why[..6].into(), |bytes| String::from_utf8(bytes).unwrap());
                format!("{}.{} {}", value.line, value.group, text.replace('\n', "").trim())
            });
            all.collect::<Vec<_>>().join(" | ")
        });
        assert_eq!(bytewise, whole);
        whole
    }

    #[test]
    fn values_are_found_however_they_are_laid_out() {
        assert_eq!(cut("{\"a\":\"}\\\"\"}\r\n\r\n{}"), r#"1.0 {"a":"}\""} | 3.0 {}"#);
        assert_eq!(
            cut("[\n{\n\"a\":[1]},\n[2], null]\n[\"x\"]"),
            r#"2.1 {"a":[1]} | 4.1 [2] | 4.1 null | 5.2 "x""#
        );
        assert_eq!(cut("{\"m\":[\n{},\n{}\n]}\n{\n}"), r#"1.0 {"m":[{},{}]} | 5.0 {}"#);
    }

    #[test]
    fn a_broken_value_costs_no_other() {
        assert_eq!(
            cut("{\"a\":\"tor\n{}\n{\"b\":\n{}\n{\"c"),
            "1.0 is not | 2.0 {} | 3.0 is not | 4.0 {} | 5.0 is cut"
        );
        assert_eq!(cut("A \"title [1\n{\"a\":1\n{}"), r#"1.0 A "title [1 | 2.0 is not | 3.0 {}"#);
        assert_eq!(
            cut("[1]\n[2,{\"tor\n[3,\n[4]"),
            "1.1 1 | 2.2 2 | 2.2 is not | 3.3 3 | 3.3 is cut | 4.4 4"
        );
        assert_eq!(cut("{\"a\":1,\n{}"), "1.0 is not | 2.0 {}");
        let mut values = Values::new(&b"[{},\n{\"a:1}]"[..]);
        assert!(
            values.next().is_ok()
                && values.next().is_err_and(|error| error.to_string().contains("line 2"))
        );
    }
}
