//! What `init` has written, so that `init --remove` can take back that and nothing else.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tribunal_core::ids::digest;
use tribunal_core::{Context, Result};

use crate::output::TextFile;
use crate::places::Places;

/// One for each project, in the user's state.
pub struct Record(PathBuf);

#[derive(Serialize, Deserialize)]
pub struct Written {
    file: PathBuf,
    text: String,
    /// The file, and the folders above it, that were not there before.
    created: Vec<PathBuf>,
}

#[derive(Debug, Default, Serialize)]
pub struct Removal {
    pub removed: Vec<String>,
    /// Those in which what was written has been edited since.
    pub kept: Vec<String>,
}

impl Written {
    pub fn of(file: &Path, text: String) -> Self {
        let missing = file.ancestors().take_while(|path| !path.exists());
        Self { file: file.to_owned(), text, created: missing.map(Path::to_owned).collect() }
    }

    /// False if it cannot be told from the person's own.
    fn undo(&self, dry_run: bool) -> Result<bool> {
        let file = TextFile::open(&self.file)?;
        let Some(now) = &file.text else { return Ok(true) };
        let Some((before, after)) = now.rsplit_once(&self.text) else { return Ok(false) };
        // Keys that follow a table of ours would fall into another.
        let has_table = self.text.lines().any(|line| line.starts_with('['));
        let next = after.lines().map(str::trim).find(|it| !it.is_empty() && !it.starts_with('#'));
        let misplaces_keys = has_table && next.is_some_and(|line| !line.starts_with('['));
        let breaks_json = self.file.extension().is_some_and(|it| it == "json")
            && !after.is_empty()
            && serde_json::from_str::<serde_json::Value>(&format!("{before}{after}")).is_err();
        if misplaces_keys || breaks_json {
            return Ok(false);
        } else if dry_run {
            return Ok(true);
        } else if !(before.is_empty() && after.is_empty() && self.created.contains(&self.file)) {
            return file.write(&format!("{before}{after}")).map(|()| true);
        }
        std::fs::remove_file(&self.file)
            .could_not(format_args!("remove {}", self.file.display()))?;
        // A folder that holds anything else stays.
        self.created.iter().for_each(|folder| _ = std::fs::remove_dir(folder));
        Ok(true)
    }
}

impl Record {
    pub fn of(places: &Places, root: &Path) -> Self {
        let name = digest(root.as_os_str().as_encoded_bytes());
        Self(places.state.join(format!("init/{name}.json")))
    }

    fn read(&self) -> Result<Vec<Written>> {
        TextFile::open(&self.0)?.text.map_or(Ok(Vec::new()), |text| {
            serde_json::from_str(&text).could_not(format_args!("read {}", self.0.display()))
        })
    }

    fn write(&self, all: &[Written]) -> Result<()> {
        TextFile::open(&self.0)?
            .write(&serde_json::to_string(all).could_not("record what was written")?)
    }

    pub(super) fn add(&self, written: Written) -> Result<()> {
        self.write(&self.read()?.into_iter().chain([written]).collect::<Vec<_>>())
    }

    pub fn undo(&self, dry_run: bool) -> Result<Removal> {
        let (mut removal, mut left) = (Removal::default(), Vec::new());
        for written in self.read()?.into_iter().rev() {
            let (is_gone, name) = (written.undo(dry_run)?, written.file.display().to_string());
            let names = if is_gone { &mut removal.removed } else { &mut removal.kept };
            names.extend((!names.contains(&name)).then_some(name));
            left.splice(0..0, (!is_gone).then_some(written));
        }
        if !dry_run && !removal.removed.is_empty() {
            self.write(&left)?;
        }
        Ok(removal)
    }
}
