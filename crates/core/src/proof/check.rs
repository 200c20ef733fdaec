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
    fn terms(&self) -> Vec<&String> {
        self.words.iter().filter(|word| !is_comparison(word)).collect()
    }
}

/// What an edit did to a test's checks.
#[derive(Default)]
pub(super) struct Turnover<'a> {
    pub gone: Vec<&'a Check>,
    pub new: Vec<&'a Check>,
}

impl<'a> Turnover<'a> {
    pub fn between(before: &'a [Check], after: &'a [Check]) -> Self {
        Self {
            gone: before.iter().filter(|old| !after.contains(old)).collect(),
            new: after.iter().filter(|new| !before.contains(new)).collect(),
        }
    }

    /// Whether an exact check became a loose one, or merely lost its expected value.
    pub fn loosens(&self) -> bool {
        self.successions().any(|(old, new)| match new.strictness {
            Strictness::Loose => true,
            Strictness::Other => new.terms().len() < old.terms().len(),
            Strictness::Exact | Strictness::Raises => false,
        })
    }

    pub fn expects_an_error_now(&self) -> bool {
        self.successions().any(|(_, new)| new.strictness == Strictness::Raises)
    }

    /// Each exact check that is gone, with the new one most like it. A tie goes to the stricter.
    fn successions(&self) -> impl Iterator<Item = (&'a Check, &'a Check)> {
        self.gone.iter().filter(|old| old.strictness == Strictness::Exact).filter_map(|&old| {
            // The last word is usually the expected value.
            let mut subject = old.terms();
            subject.pop();
            let likeness = |new: &&Check| {
                let shared = subject.iter().filter(|word| new.words.contains(word)).count();
                (shared, new.strictness == Strictness::Exact, new.strictness != Strictness::Loose)
            };
            Some((old, self.new.iter().copied().max_by_key(likeness)?))
        })
    }
}

pub(super) fn is_comparison(word: &str) -> bool {
    word.starts_with(['=', '!', '<', '>'])
        || ["assert", "toBe", "toEqual", "toStrict", "toThrow"]
            .iter()
            .any(|start| word.starts_with(start))
}
