//! Finding and reading the configuration's files.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use tribunal_core::{Context, Result};

use super::Loaded;
use crate::foreign;
use crate::input::read_file;
use crate::output::TextFile;
use crate::places::Places;

pub fn load(places: &Places, dir: &Path) -> Result<Loaded> {
    let mut loaded = Loaded::of_user(places)?;
    for folder in places.project_folders(dir) {
        foreign::read_configs(&folder, &mut loaded);
    }
    if let Some(file) = places.project_config(dir) {
        loaded.add_project(places, &read_file(&file)?, file)?;
    }
    Ok(loaded)
}

/// With the project's file given as its path and its text, which may come from a commit.
pub fn load_with(places: &Places, project: Option<(PathBuf, String)>) -> Result<Loaded> {
    let mut loaded = Loaded::of_user(places)?;
    if let Some((file, text)) = project {
        loaded.add_project(places, &text, file)?;
    }
    Ok(loaded)
}

/// In the user's configuration, which keeps its comments and its order.
pub fn set_review_max_files(places: &Places, most: NonZeroU32) -> Result<()> {
    load_with(places, None)?;
    let file = TextFile::open(&places.user_config)?;
    let text = file.text.as_deref().unwrap_or_default().replace("\r\n", "\n");
    let mut document: toml_edit::DocumentMut = text.parse().could_not("read the configuration")?;
    let setting = &mut document.entry("review").or_insert(toml_edit::table())["max_files"];
    let decor = setting.as_value().map(|old| old.decor().clone()).unwrap_or_default();
    *setting = toml_edit::value(i64::from(most.get()));
    setting.as_value_mut().into_iter().for_each(|new| *new.decor_mut() = decor.clone());
    file.write(&file.styled(&document.to_string()))
}
