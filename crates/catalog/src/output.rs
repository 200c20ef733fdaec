//! Changing a person's text file without harming it.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tribunal_core::{Context, Error, MIB, Result};

use crate::input::{checked_text, read_bytes_up_to};

/// A file that may not exist yet. It is written back in the encoding that it came in.
pub struct TextFile {
    path: PathBuf,
    old_bytes: Vec<u8>,
    /// With its own line ends.
    pub text: Option<String>,
}

impl TextFile {
    pub fn open(path: &Path) -> Result<Self> {
        // Writing must reach the target of a link such as AGENTS.md → CLAUDE.md, and keep the link.
        let mut file = Self { path: resolved(path), old_bytes: Vec::new(), text: None };
        let name = path.display().to_string();
        if file.path.symlink_metadata().is_ok() {
            if !file.path.is_file() {
                return Err(Error::usage(format!("{name} is not a file")).hint("move it away"));
            }
            let opened = std::fs::File::open(&file.path).could_not(format_args!("read {name}"))?;
            file.old_bytes = read_bytes_up_to(opened, MIB, &name)?;
            file.text = Some(checked_text(&file.old_bytes, &name)?);
        }
        Ok(file)
    }

    /// As `open`, but no link may lead out of `root`: a cloned repository chooses its links.
    pub fn open_within(root: &Path, path: &str) -> Result<Self> {
        let (target, root) = (resolved(&root.join(path)), resolved(root));
        match target.strip_prefix(&root) {
            Ok(inner) if !inner.starts_with(".git") => Self::open(&root.join(path)),
            _ => Err(Error::usage(format!(
                "{path} leads out of the project's files, through a link"
            ))
            .hint("remove the link")),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// With this file's line ends.
    pub fn styled(&self, text: &str) -> String {
        let first_line = self.text.as_deref().and_then(|old| old.split_inclusive('\n').next());
        if first_line.is_some_and(|line| line.ends_with("\r\n")) {
            text.replace('\n', "\r\n")
        } else {
            text.to_owned()
        }
    }

    /// The text with a paragraph after it.
    pub fn with_added(&self, paragraph: &str) -> String {
        let old = self.text.as_deref().unwrap_or_default();
        let gap = match old {
            "" => "",
            _ if old.ends_with('\n') => "\n",
            _ => "\n\n",
        };
        format!("{old}{}", self.styled(&format!("{gap}{paragraph}")))
    }

    /// Whole or not at all.
    pub fn write(&self, text: &str) -> Result<()> {
        let marked = format!("\u{feff}{text}");
        let bytes: Vec<u8> = match self.old_bytes[..] {
            [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            [0xef, 0xbb, 0xbf, ..] => marked.into(),
            _ => text.into(),
        };
        let write = || {
            let folder = self.path.parent().unwrap_or(&self.path);
            std::fs::create_dir_all(folder)?;
            let mut draft = tempfile::Builder::new()
                .permissions(PermissionsExt::from_mode(0o666))
                .tempfile_in(folder)?;
            draft.write_all(&bytes)?;
            if let Ok(old) = self.path.metadata() {
                draft.as_file().set_permissions(old.permissions())?;
            }
            draft.persist(&self.path).map(drop).map_err(|failure| failure.error)
        };
        write().could_not(format_args!("write {}", self.path.display()))
    }
}

/// With every link followed, as far as the path exists.
fn resolved(path: &Path) -> PathBuf {
    let existing = path
        .ancestors()
        .find_map(|part| Some((part.canonicalize().ok()?, path.strip_prefix(part).ok()?)));
    existing.map_or(path.to_owned(), |(real, rest)| {
        if rest.as_os_str().is_empty() { real } else { real.join(rest) }
    })
}
