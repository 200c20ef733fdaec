//! One assertion, and whether an edit made it easier to meet.

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub words: Vec<String>,
    pub strictness: Strictness,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// One value meets it.
    Exact,
    /// A bound, a tolerance, or anything but one value.
    Loose,
    Raises,
    Other,
}

impl Check {
    /// Of the checks that are new, the one most about the same thing. A tie goes to the stricter.
    fn successor<'a>(&self, new_checks: &[&'a Self]) -> Option<&'a Self> {
        // The last word is usually the expected value.
        let subject = self.words.split_last().map_or(&[][..], |(_, subject)| subject);
        let likeness = |new: &&Self| {
            let is_shared = |word: &&String| !is_comparison(word) && new.words.contains(word);
            (subject.iter().filter(is_shared).count(), new.strictness != Strictness::Loose)
        };
        new_checks.iter().copied().max_by_key(likeness)
    }
}

/// Whether an exact check is gone, and one of this strictness took its place.
pub(super) fn turns(before: &[Check], after: &[Check], into: Strictness) -> bool {
    let gone =
        before.iter().filter(|old| old.strictness == Strictness::Exact && !after.contains(old));
    let new_checks = Vec::from_iter(after.iter().filter(|new| !before.contains(new)));
    gone.filter_map(|old| old.successor(&new_checks)).any(|new| new.strictness == into)
}

pub(super) fn is_comparison(word: &str) -> bool {
    word.starts_with(['=', '!', '<', '>'])
        || ["assert", "toBe", "toEqual", "toStrict", "toThrow"]
            .iter()
            .any(|start| word.starts_with(start))
}
