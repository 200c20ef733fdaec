//! Headings and check boxes, where GitHub would render them.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

#[derive(Debug)]
pub struct Section {
    pub level: usize,
    pub title: String,
    pub heading: Range<usize>,
    /// Up to the next heading of its level or above.
    pub content: Range<usize>,
}

#[derive(Debug)]
pub struct Item {
    /// What stands between the brackets, if it has a box.
    pub mark: Option<char>,
    pub text: String,
    /// With all that is nested in it.
    pub whole: String,
    pub at: usize,
    pub depth: usize,
    has_children: bool,
}

/// A byte order mark is no part of the first line.
fn events(text: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    let skipped = text.len() - tribunal_core::text::without_bom(text).len();
    let events = Parser::new(&text[skipped..]).into_offset_iter();
    events.map(move |(event, place)| (event, place.start + skipped..place.end + skipped))
}

/// A heading inside a quote or a list is somebody else's, or an example.
pub fn sections(text: &str) -> Vec<Section> {
    let (mut sections, mut depth) = (Vec::<Section>::new(), 0);
    for (event, place) in events(text) {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::Item) => depth += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::Item) => depth -= 1,
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                let (level, content) = (level as usize, place.end..text.len());
                sections.push(Section { level, title: String::new(), heading: place, content });
            }
            Event::Text(words) | Event::Code(words) => {
                let open = sections.last_mut().filter(|last| last.heading.contains(&place.start));
                open.into_iter().for_each(|section| section.title += &words);
            }
            _ => {}
        }
    }
    let mut next_at_level = [text.len(); 7];
    for section in sections.iter_mut().rev() {
        section.content.end = next_at_level[section.level];
        next_at_level[section.level..].fill(section.heading.start);
    }
    sections
}

pub fn items(text: &str) -> Vec<Item> {
    let (mut items, mut open) = (Vec::<Item>::new(), Vec::<usize>::new());
    for (event, place) in events(text) {
        match event {
            Event::Start(Tag::Item) => {
                open.last().into_iter().for_each(|parent| items[*parent].has_children = true);
                let source = text[place.clone()].trim_start();
                let source = source
                    .split_once(char::is_whitespace)
                    .map_or("", |(_, rest)| rest.trim_start());
                let mut start = source.chars();
                let mark = match [start.next(), start.next(), start.next(), start.next()] {
                    [Some('['), Some(mark), Some(']'), Some(' ' | '\t')]
                        if " xX~-?".contains(mark) =>
                    {
                        Some(mark)
                    }
                    _ => None,
                };
                let source = if mark.is_some() { &source[3..] } else { source };
                let is_wrapped = |line: &&str| {
                    let word = line.split(' ').next().unwrap_or_default();
                    let marker = word.trim_start_matches(|c: char| c.is_ascii_digit());
                    !line.is_empty()
                        && !["-", "*", "+", ".", ")"].contains(&marker)
                        && !line.starts_with("```")
                };
                let mut lines = source.lines().map(str::trim);
                let text: Vec<&str> =
                    lines.next().into_iter().chain(lines.take_while(is_wrapped)).collect();
                items.push(Item {
                    mark,
                    text: text.join(" "),
                    whole: tribunal_core::text::one_line(source, 1000),
                    at: place.start,
                    depth: open.len(),
                    has_children: false,
                });
                open.push(items.len() - 1);
            }
            Event::End(TagEnd::Item) => _ = open.pop(),
            _ => {}
        }
    }
    items.retain(|item| !item.text.is_empty());
    items
}

/// Where `comment` stands as HTML of its own, and is not quoted.
pub fn find_comment(text: &str, comment: &str, from: usize) -> Option<usize> {
    let mut depth = 0;
    events(text).find_map(|(event, place)| {
        match event {
            Event::Start(Tag::BlockQuote(_)) => depth += 1,
            Event::End(TagEnd::BlockQuote(_)) => depth -= 1,
            Event::Html(html) if depth == 0 && place.start >= from && html.starts_with(comment) => {
                return Some(place.start);
            }
            _ => {}
        }
        None
    })
}

impl Section {
    /// Whatever its case, and an icon before or a remark after it.
    pub fn is(&self, title: &str) -> bool {
        let own = self.title.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        own.strip_prefix(&title.to_lowercase())
            .is_some_and(|rest| !rest.trim_start().starts_with(char::is_alphabetic))
    }
}

impl Item {
    /// Skipped, `[~]`, and won't do, `[-]`, count as settled only with a reason.
    pub fn is_open(&self) -> bool {
        let text = self.text.to_lowercase();
        let signs = [" — ", " – ", " - ", " -- ", ": ", "：", " (", "（", "because", "reason"];
        match self.mark {
            None | Some('x' | 'X') => false,
            Some('~' | '-') => !self.has_children && !signs.iter().any(|sign| text.contains(sign)),
            Some(_) => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_are_read_as_github_renders_them() {
        let text = "- [ ] dash\n* [ ] star\n+ [ ] plus\n\n1. [ ] numbered\n2) [X] done\n   - [ ] nested\n\n> - [ ] quoted\n\n\
                    ```\n- [ ] fenced\n```\n\n    - [ ] indented\n\n<!--\n- [ ] hidden\n-->\n\n\
                    - `[ ]` code\n- [ ](link)\n- [ ]\n- \\[ ] escaped\n- [?] unsure\n- [~] bare\n- [~] skipped: no need\n- [-] dropped\n  - no time\n";
        for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', " \r\n"))] {
            let open: Vec<String> =
                items(&text).into_iter().filter(Item::is_open).map(|item| item.text).collect();
            assert_eq!(
                open,
                ["dash", "star", "plus", "numbered", "nested", "quoted", "unsure", "bare"]
            );
        }
    }
}
