//! A line of a report with what it means, for each front end to show in its own way.

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Plain,
    Strong,
    Quiet,
    Good,
    Bad,
    Caution,
    Command,
}

pub type Cell = (Tone, String);

pub fn plain(text: impl Into<String>) -> Cell {
    (Tone::Plain, text.into())
}

pub fn quiet(text: impl Into<String>) -> Cell {
    (Tone::Quiet, text.into())
}

pub fn at_most(cells: impl ExactSizeIterator<Item = Cell>) -> Vec<Cell> {
    const LISTED: usize = 8;
    let more = cells.len().saturating_sub(LISTED);
    cells.take(LISTED).chain((more > 0).then(|| quiet(format!("and {more} more")))).collect()
}
