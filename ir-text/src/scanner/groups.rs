//! Skips what nests: brackets, strings and the interpolations inside strings.

use smallvec::SmallVec;

use super::{Result, Scanner, SyntaxError};
use crate::search::find;

/// How a string literal is delimited.
#[derive(Clone, Copy)]
struct Quotes {
    /// How many `#` stand around a raw string.
    hashes: usize,
    /// One, or three for a string of several lines.
    marks: usize,
}

/// Something that has been opened, with where.
#[derive(Clone, Copy)]
enum Open {
    Bracket { start: usize, closer: u8 },
    String { start: usize, quotes: Quotes },
}

fn closer_of(opener: u8) -> Option<u8> {
    b"([{<".iter().position(|&known| known == opener).map(|index| b")]}>"[index])
}

impl<'a> Scanner<'a> {
    /// The contents of a string literal, with its escapes as written.
    pub fn string(&mut self) -> Result<&'a str> {
        let start = self.token_start();
        let Some(quotes) = self.quotes() else { return Err(self.expected("a string")) };
        let delimiter = quotes.hashes + quotes.marks;
        self.pos += delimiter;
        self.close(Open::String { start, quotes })?;
        Ok(&self.text[start + delimiter..self.pos - delimiter])
    }

    /// Skips the group that `(`, `[`, `{` or `<` opens, and gives its text with the brackets.
    pub fn balanced(&mut self) -> Result<&'a str> {
        let start = self.token_start();
        let Some(closer) = closer_of(self.next_byte()) else {
            return Err(self.expected("a bracket"));
        };
        self.pos += 1;
        self.close(Open::Bracket { start, closer })?;
        Ok(&self.text[start..self.pos])
    }

    /// Skips a word, a string, a group in `()`, `[]` or `{}`, or else one character.
    pub fn skip_token(&mut self) -> Result<()> {
        match self.peek() {
            b'(' | b'[' | b'{' => self.balanced().map(drop),
            b'"' | b'#' if self.quotes().is_some() => self.string().map(drop),
            closer @ (b')' | b']' | b'}') => {
                Err(self.error(format!("this `{}` closes nothing", char::from(closer))))
            }
            b'`' => self.identifier().map(drop),
            _ if self.at_end() || self.rest().starts_with("/*") => Err(self.expected("more")),
            b'#' => {
                self.pos += self.run_of(b'#', self.pos, usize::MAX);
                Ok(())
            }
            _ => {
                self.pos += usize::from(self.word_here().is_empty());
                Ok(())
            }
        }
    }

    /// How often `byte` repeats from `offset` on, counting no further than `limit`.
    fn run_of(&self, byte: u8, offset: usize, limit: usize) -> usize {
        self.text.as_bytes()[offset..].iter().take(limit).take_while(|&&next| next == byte).count()
    }

    /// The delimiter of the string that starts right here, if one does.
    fn quotes(&self) -> Option<Quotes> {
        let hashes = self.run_of(b'#', self.pos, usize::MAX);
        match self.run_of(b'"', self.pos + hashes, 3) {
            0 => None,
            3 if hashes == 0 || self.byte_at(self.pos + hashes + 3) != b'#' => {
                Some(Quotes { hashes, marks: 3 })
            }
            _ => Some(Quotes { hashes, marks: 1 }),
        }
    }

    /// Moves past the end of `outermost`, which has just been opened.
    fn close(&mut self, outermost: Open) -> Result<()> {
        let mut open: SmallVec<[Open; 8]> = SmallVec::new();
        open.push(outermost);
        while let Some(&innermost) = open.last() {
            let inner = match innermost {
                Open::Bracket { start, closer } => self.scan_bracket(start, closer)?,
                Open::String { start, quotes } => self.scan_string(start, quotes)?,
            };
            match inner {
                Some(inner) => open.push(inner),
                None => drop(open.pop()),
            }
        }
        Ok(())
    }

    /// Moves past the closing bracket, or past the next thing that opens, which it gives.
    fn scan_bracket(&mut self, start: usize, closer: u8) -> Result<Option<Open>> {
        loop {
            if self.at_end() {
                let message = format!("this `{}` is never closed", char::from(self.byte_at(start)));
                return Err(SyntaxError::new(start, message));
            }
            let (here, byte) = (self.pos, self.next_byte());
            match byte {
                _ if byte == closer => {
                    self.pos += 1;
                    return Ok(None);
                }
                // Anywhere but among generic arguments, `<` may be an operator.
                _ if let Some(inner) =
                    closer_of(byte).filter(|_| byte != b'<' || closer == b'>') =>
                {
                    self.pos += 1;
                    return Ok(Some(Open::Bracket { start: here, closer: inner }));
                }
                b')' | b']' | b'}' => return Err(self.expected_token(char::from(closer))),
                b'"' | b'#' if let Some(quotes) = self.quotes() => {
                    self.pos += quotes.hashes + quotes.marks;
                    return Ok(Some(Open::String { start: here, quotes }));
                }
                b'-' if self.eat_str("->") => {}
                _ => self.skip_token()?,
            }
        }
    }

    /// Moves past the closing quotes, or into the next interpolation, which it gives.
    fn scan_string(
        &mut self,
        start: usize,
        Quotes { hashes, marks }: Quotes,
    ) -> Result<Option<Open>> {
        let unclosed = || SyntaxError::new(start, "this string is never closed");
        loop {
            let at = find(self.text.as_bytes(), self.pos, |window| window.has_any(*b"\"\\\n"));
            if at == self.end() {
                return Err(unclosed());
            }
            self.pos = at + 1;
            match self.byte_at(at) {
                b'\n' if marks == 1 => return Err(unclosed()),
                b'"' if self.run_of(b'"', at, marks) == marks
                    && self.run_of(b'#', at + marks, hashes) == hashes =>
                {
                    self.pos = at + marks + hashes;
                    return Ok(None);
                }
                b'\\' if self.run_of(b'#', at + 1, hashes) == hashes => {
                    let escaped = at + 1 + hashes;
                    if matches!(self.byte_at(escaped), b'(' | b'"' | b'\\') {
                        self.pos = escaped + 1;
                    }
                    if self.byte_at(escaped) == b'(' {
                        return Ok(Some(Open::Bracket { start: escaped, closer: b')' }));
                    }
                }
                _ => {}
            }
        }
    }
}
