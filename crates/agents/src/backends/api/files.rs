//! The tools that read and write a checkout's files. The comments on arguments reach the model.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use tribunal_core::MIB;
use tribunal_core::text::excerpt;
use tribunal_process::Stop;
use tribunal_process::secrets::Secrets;

use crate::paths::within;

const LARGEST_FILE: u64 = 16 * MIB as u64;
const LONGEST_LINE: usize = 2000;

pub struct Files {
    pub checkout: PathBuf,
    /// The only paths outside it that may be read.
    pub attachments: Vec<String>,
    pub most_bytes: usize,
    pub stop: Stop,
}

/// Both are for the model.
type ToolResult = Result<String, String>;

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    path: String,
    /// Default: 1
    from_line: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// A folder. Default: the root
    path: Option<String>,
    /// Such as *.py
    glob: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    pattern: String,
    #[serde(flatten)]
    among: List,
}

#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    path: String,
    /// Exactly as it stands, without line numbers
    old: String,
    new: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Write {
    path: String,
    content: String,
}

pub fn text_of(path: &Path) -> ToolResult {
    // Opening a pipe would never end.
    match path.metadata().map_err(|cause| cause.to_string())? {
        file if !file.is_file() => Err("that is not a file".to_owned()),
        file if file.len() > LARGEST_FILE => Err("the file is over 16 MiB".to_owned()),
        _ => std::fs::read_to_string(path)
            .ok()
            .filter(|text| !text.contains('\0'))
            .ok_or("the file cannot be read as UTF-8 text".to_owned()),
    }
}

impl Files {
    fn path(&self, given: &str) -> Result<PathBuf, String> {
        within(&self.checkout, given.as_ref())
    }

    /// As many as fit; `more` is told how many that were.
    fn fitting(
        &self,
        lines: impl Iterator<Item = String>,
        more: impl Fn(usize) -> String,
    ) -> String {
        let mut text = String::new();
        for (at, line) in lines.enumerate() {
            let line = excerpt(&line, LONGEST_LINE.min(self.most_bytes / 2));
            if text.len() + line.len() > self.most_bytes {
                return text + &more(at);
            }
            text += &(line + "\n");
        }
        if text.is_empty() { "Nothing.".to_owned() } else { text }
    }

    pub fn read(&self, Read { path, from_line }: Read) -> ToolResult {
        let file = if self.attachments.contains(&path) { path.into() } else { self.path(&path)? };
        let text = text_of(&file)?;
        let first = from_line.unwrap_or(1).max(1);
        let lines = (1..).zip(text.lines()).skip(first - 1);
        let lines = lines.map(|(number, line)| format!("{number}\t{line}"));
        Ok(self.fitting(lines, |shown| format!("[It goes on; read from_line {}.]", first + shown)))
    }

    /// Each with its name from the root. Links are not followed.
    fn walk(
        &self,
        List { path, glob }: List,
    ) -> Result<impl Iterator<Item = (String, PathBuf)>, String> {
        let (root, start) = (self.path("")?, self.path(path.as_deref().unwrap_or_default())?);
        start.metadata().map_err(|cause| cause.to_string())?;
        let mut walk = ignore::WalkBuilder::new(start);
        walk.hidden(false)
            .git_global(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| entry.file_name() != ".git");
        let files = walk
            .build()
            .flatten()
            .take_while(|_| !self.stop.is_requested())
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let named = files.map(move |entry| {
            let name = entry.path().strip_prefix(&root).unwrap_or(entry.path());
            (name.display().to_string(), entry.into_path())
        });
        let glob = glob.filter(|glob| !glob.is_empty()).map(|glob| format!("**/{glob}"));
        Ok(named.filter(move |(name, _)| {
            glob.as_ref().is_none_or(|glob| fast_glob::glob_match(glob, name))
        }))
    }

    pub fn list(&self, among: List) -> ToolResult {
        Ok(self.fitting(self.walk(among)?.map(|(name, _)| name), |_| {
            "[There are more; name a folder or a glob.]".to_owned()
        }))
    }

    pub fn search(&self, Search { pattern, among }: Search) -> ToolResult {
        let pattern = regex::Regex::new(&pattern).map_err(|fault| fault.to_string())?;
        let hits = self.walk(among)?.flat_map(|(name, path)| {
            let text = text_of(&path).unwrap_or_default();
            let lines =
                (1..).zip(text.lines()).filter(|(_, line)| pattern.is_match(line)).take(1000);
            let hit = |(number, line)| format!("{name}:{number}:{}", excerpt(line, 300));
            Vec::from_iter(lines.map(hit))
        });
        Ok(self.fitting(hits, |_| "[There are more; narrow the search.]".to_owned()))
    }

    pub fn edit(&self, Edit { path, mut old, mut new }: Edit) -> ToolResult {
        let text = text_of(&self.path(&path)?)?;
        // `read` does not show a file's line endings.
        if text.contains("\r\n")
            && !old.contains('\r')
            && (!text.contains(&old) || !old.contains('\n'))
        {
            (old, new) =
                (old.replace('\n', "\r\n"), new.replace("\r\n", "\n").replace('\n', "\r\n"));
        }
        match text.matches(&old).count() {
            1 if !old.is_empty() => {
                self.write(Write { path, content: text.replacen(&old, &new, 1) })
            }
            0 => Err("`old` is not in the file; read it again".to_owned()),
            times => Err(format!("`old` is there {times} times; give more of the lines around it")),
        }
    }

    pub fn write(&self, Write { path, content }: Write) -> ToolResult {
        let file = self.path(&path)?;
        if let Ok(old) = file.metadata() {
            if !old.is_file() {
                return Err("that is not a file".to_owned());
            } else if std::os::unix::fs::MetadataExt::nlink(&old) > 1 {
                return Err(
                    "that file has another name, which may be outside the checkout".to_owned()
                );
            }
        }
        if Secrets::of_this_process().markers().any(|marker| {
            content.contains(marker) && !text_of(&file).is_ok_and(|old| old.contains(marker))
        }) {
            return Err("`[redacted …]` only hides a secret from you, and must not be written; use `edit` on the other lines".to_owned());
        }
        let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
        folder.and_then(|()| std::fs::write(&file, content)).map_err(|cause| cause.to_string())?;
        Ok(format!("Wrote {path}."))
    }
}
