//! Cutting a stream into lines, in bounded memory.

pub struct Lines {
    limit: usize,
    partial: Vec<u8>,
    too_long: bool,
}

impl Lines {
    pub fn up_to(limit: usize) -> Self {
        Self { limit, partial: Vec::new(), too_long: false }
    }

    /// Calls `each` for every line that `piece` completes, with `None` for one over the limit.
    pub fn feed(&mut self, piece: &[u8], mut each: impl FnMut(Option<&[u8]>)) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', piece) {
            self.extend(&piece[start..end]);
            each((!self.too_long).then_some(&self.partial));
            self.partial.clear();
            self.too_long = false;
            start = end + 1;
        }
        self.extend(&piece[start..]);
    }

    /// What has come since the last line break, or `None` if that is over the limit.
    pub fn partial(&self) -> Option<&[u8]> {
        (!self.too_long).then_some(&self.partial)
    }

    fn extend(&mut self, bytes: &[u8]) {
        self.too_long |= self.partial.len() + bytes.len() > self.limit;
        if !self.too_long {
            self.partial.extend_from_slice(bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_reported_and_the_next_one_is_whole() {
        let (mut lines, mut seen) = (Lines::up_to(4), Vec::new());
        for piece in ["ab", "cd\nabc", "de\n\nx"] {
            lines.feed(piece.as_bytes(), |line| seen.push(line.map(<[u8]>::to_vec)));
        }
        assert_eq!(seen, [Some(b"abcd".to_vec()), None, Some(vec![])]);
        assert_eq!(lines.partial(), Some(&b"x"[..]));
    }
}
