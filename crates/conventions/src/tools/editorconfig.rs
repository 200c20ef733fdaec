//! `.editorconfig`: the sections that match a file, from the outermost config inwards.

use std::path::Path;
use std::rc::Rc;

use ec4rs::{ConfigParser, Section};
use serde_json::Value;

use crate::formats::Fault;
use crate::reader::{EditorConfig, Reader};
use crate::settings::Settings;
use crate::target::Target;
use crate::{globs, keys};

/// The standard properties and their values, which are read in any letter case.
const PROPERTIES: [(&str, &[&str]); 8] = [
    ("indent_style", &["space", "tab"]),
    ("indent_size", &[A_NUMBER, "tab"]),
    ("tab_width", &[A_NUMBER]),
    ("end_of_line", &["lf", "crlf", "cr"]),
    ("charset", &["utf-8", "utf-8-bom", "utf-16le", "utf-16be", "latin1"]),
    ("trim_trailing_whitespace", &["true", "false"]),
    ("insert_final_newline", &["true", "false"]),
    ("max_line_length", &[A_NUMBER]),
];
const A_NUMBER: &str = "a number";
/// How many places this matcher may try for one star, in a name of usual length.
const STAR_TRIES: u64 = 16;
const MAX_BAD_LINES: usize = 20;

pub fn read(reader: &mut Reader, target: &Target) -> Option<Settings> {
    let mut configs = Vec::new();
    for folder in reader.store.upwards(&target.folder) {
        let Some(config) = open(reader, folder) else { continue };
        reader.note_source(&config.name);
        reader.bytes_used += config.bytes;
        configs.push((folder, config.clone()));
        if config.is_root {
            break;
        }
    }
    // For a folder, a name that only the sections for every file match.
    let file = target.file.clone().unwrap_or_else(|| target.folder.join("\u{1}"));
    let mut properties = Settings::new();
    for (folder, config) in configs.iter().rev() {
        let file = file.strip_prefix(folder).unwrap_or(&file);
        for section in config.sections.iter().filter(|section| section.applies_to(file)) {
            let set = section.props().iter();
            properties.extend(set.map(|(key, raw)| (key.to_owned(), typed(key, raw.into_str()))));
        }
    }
    properties.retain(|_, value| !value.is_null());
    (!configs.is_empty()).then_some(properties)
}

fn typed(key: &str, text: &str) -> Value {
    match text.to_lowercase().as_str() {
        "unset" | "" => Value::Null,
        "true" => true.into(),
        "false" => false.into(),
        word => match word.parse::<u64>() {
            Ok(number) => number.into(),
            Err(_) if PROPERTIES.iter().any(|(known, _)| *known == key) => word.into(),
            Err(_) => text.into(),
        },
    }
}

fn open(reader: &mut Reader, folder: &Path) -> Option<Rc<EditorConfig>> {
    if let Some(known) = reader.editorconfigs.get(folder) {
        return known.clone();
    }
    let path = folder.join(".editorconfig");
    let parsed = reader.store.text(&path).transpose().map(|text| {
        let (name, mut faults) = (reader.store.name(&path), Vec::new());
        let text =
            text.inspect_err(|error| faults.push(Fault::new(None, error))).unwrap_or_default();
        let (is_root, sections) = parse(&text, &mut faults).unwrap_or_default();
        faults.iter().for_each(|fault| reader.warn(&fault.in_file(&name)));
        Rc::new(EditorConfig { name, bytes: text.len(), is_root, sections })
    });
    reader.editorconfigs.insert(folder.to_owned(), parsed.clone());
    parsed
}

fn parse(text: &str, faults: &mut Vec<Fault>) -> Option<(bool, Vec<Section>)> {
    let mut lines: Vec<&str> = text.lines().map(str::trim).collect();
    for (line, number) in lines.iter_mut().zip(1..) {
        if line.starts_with('[')
            && !(line.contains(']') && globs::is_cheap_to_match(line, STAR_TRIES))
        {
            faults.push(Fault::new(Some(number), "this pattern is unclosed or too complex"));
            // Its properties must not fall to the section before it.
            *line = "[\u{2}]";
        } else if let Some((key, value)) =
            line.split_once('=').filter(|_| !line.starts_with(['#', ';']))
        {
            let mistake = mistake(&key.trim().to_lowercase(), &value.trim().to_lowercase());
            faults.extend(mistake.map(|mistake| Fault::new(Some(number), mistake)));
        }
    }
    // The parser stops at a bad line, where editors pass over it.
    for _ in 0..MAX_BAD_LINES {
        match parse_strictly(&lines) {
            Ok(parsed) => return Some(parsed),
            Err(number) => {
                faults.push(Fault::new(Some(number), "expected `[pattern]` or `key = value`"));
                *lines.get_mut(number.checked_sub(1)?)? = "";
            }
        }
    }
    faults.push(Fault::new(None, "too many bad lines; the file is not used"));
    None
}

fn mistake(key: &str, value: &str) -> Option<String> {
    let Some((_, valid)) = PROPERTIES.iter().find(|(known, _)| *known == key) else {
        return keys::misspelling(key, PROPERTIES.iter().map(|(known, _)| *known));
    };
    let value = if value.parse::<u64>().is_ok() { A_NUMBER } else { value };
    // `off` is a common way to write `unset`.
    let is_valid = valid.contains(&value) || matches!(value, "unset" | "off");
    (!is_valid).then(|| format!("`{key}` must be {}", valid.join(" or ")))
}

/// Fails with the number of the bad line.
fn parse_strictly(lines: &[&str]) -> Result<(bool, Vec<Section>), usize> {
    let text = lines.join("\n");
    let mut unread = text.as_bytes();
    let parsed = ConfigParser::new(&mut unread)
        .and_then(|parser| Ok((parser.is_root, parser.collect::<Result<_, _>>()?)));
    parsed.map_err(|_| text.get(..text.len() - unread.len()).unwrap_or_default().lines().count())
}
