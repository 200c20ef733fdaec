//! Finding the files of a layer.

use std::path::Path;

use include_dir::{Dir, include_dir};
use tribunal_core::Result;
use walkdir::WalkDir;

use crate::entries::{BUILT_IN, Kind, same_name};
use crate::front_matter;
use crate::input::read_file;
use crate::keys::Remarks;
use crate::sync::is_generated;

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/builtin");

/// Other tools' folders, lowest first, with the extension that is read in each.
const FOREIGN: &[(&str, Kind, &str)] = &[
    (".ai-rules/agents", Kind::Role, "json"),
    (".ai-rules/skills", Kind::Skill, "md"),
    (".ai-rules/rules", Kind::Rule, "md"),
    (".ai-rules/checklists", Kind::Checklist, "json"),
    (".ai-rules/keyword-modes.json", Kind::Mode, "json"),
    (".codingbuddy/agents", Kind::Role, "json"),
    (".codingbuddy/skills", Kind::Skill, "md"),
    (".codingbuddy/rules", Kind::Rule, "md"),
    (".claude/agents", Kind::Role, "md"),
    (".claude/skills", Kind::Skill, "md"),
];

pub struct File {
    pub kind: Kind,
    /// The name that its path gives it.
    pub stem: String,
    /// How to name it to a person.
    pub source: String,
    pub text: String,
    pub is_foreign: bool,
    pub is_json: bool,
    /// A skill's folder, if that holds other files too.
    pub resources: Option<String>,
}

impl File {
    pub fn new(kind: Kind, stem: &str, source: &str, text: String) -> Self {
        Self {
            kind,
            stem: stem.into(),
            source: source.into(),
            text,
            is_foreign: false,
            is_json: false,
            resources: None,
        }
    }

    /// What its front matter says that it extends.
    pub fn parent(&self) -> Option<&str> {
        let front = self.text.lines().skip(1).take_while(|line| line.trim_end() != "---");
        let value = front
            .filter(|_| self.kind == Kind::Role)
            .find_map(|line| line.strip_prefix("extends:"))?;
        Some(value.trim().trim_matches(['"', '\'']))
    }

    pub fn is_role(&self, name: &str) -> bool {
        self.kind == Kind::Role && same_name(&self.stem, name)
    }
}

pub fn built_in(kinds: &[Kind]) -> Vec<File> {
    let mut files = Vec::new();
    for &kind in kinds {
        for entry in EMBEDDED.get_dir(kind.folder()).into_iter().flat_map(Dir::entries) {
            let stem = entry.path().file_stem().unwrap_or_default().to_string_lossy();
            let file = entry.as_file().or_else(|| EMBEDDED.get_file(kind.path(&stem)));
            let text = file.and_then(|file| file.contents_utf8()).map(str::to_owned);
            files.extend(text.map(|text| File::new(kind, &stem, BUILT_IN, text)));
        }
    }
    files
}

/// A folder in Tribunal's own layout.
pub fn own(layer: &Path, root: &Path, remarks: &mut Remarks) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for kind in Kind::ALL {
        let extensions: &[&str] = if kind == Kind::Checklist { &["toml", "json"] } else { &["md"] };
        for file in below(&layer.join(kind.folder()), kind, extensions, root, remarks) {
            files.push(file?);
        }
    }
    Ok(files)
}

/// One layer for each folder. What `sync` wrote there is no source.
pub fn foreign(folder: &Path, root: &Path, remarks: &mut Remarks) -> Vec<Vec<File>> {
    let mut layers = Vec::new();
    for &(path, kind, extension) in FOREIGN {
        let mut files = Vec::new();
        for file in below(&folder.join(path), kind, &[extension], root, remarks) {
            match file {
                Err(error) => remarks.skip_file(&error),
                Ok(file) if is_generated(&file.source, &file.text) => {}
                // Claude Code does not take these for agents either.
                Ok(file)
                    if kind == Kind::Role
                        && !file.is_json
                        && front_matter::split(&file.text).0.is_none()
                        && !file.text.starts_with("---") => {}
                Ok(file) => files.push(File { is_foreign: true, ..file }),
            }
        }
        layers.push(files);
    }
    layers
}

fn ends_in(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn below(
    folder: &Path,
    kind: Kind,
    extensions: &[&str],
    root: &Path,
    remarks: &mut Remarks,
) -> Vec<Result<File>> {
    if !folder.exists() {
        return Vec::new();
    }
    let shown = |path: &Path| path.strip_prefix(root).unwrap_or(path).display().to_string();
    let has_extension = |path: &Path| extensions.iter().any(|wanted| ends_in(path, wanted));
    let (least, most) = if kind == Kind::Skill { (2, 2) } else { (0, 4) };
    let walk = WalkDir::new(folder).follow_links(true).min_depth(least).max_depth(most);
    let mut files = Vec::new();
    for entry in walk.sort_by_file_name().into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    }) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(cause) => {
                let path = shown(cause.path().unwrap_or(folder));
                remarks.warn(format!("{path} is skipped: {cause}"));
                continue;
            }
        };
        let (path, is_named) =
            (entry.path(), |name: &str| entry.file_name().eq_ignore_ascii_case(name));
        let is_entry = if kind == Kind::Skill {
            is_named("SKILL.md")
        } else {
            !is_named("README.md") && !is_named("index.json")
        };
        if !is_entry || !entry.file_type().is_file() || !has_extension(path) {
            continue;
        }
        // A cloned repository must not pass off a key file as a rule, to have it sent or copied.
        if !path.canonicalize().is_ok_and(|target| has_extension(&target)) {
            remarks.warn(format!("{} is skipped: it links to another kind of file", shown(path)));
            continue;
        }
        let home = path.parent().unwrap_or(folder);
        let stem = if kind == Kind::Skill { home.file_name() } else { path.file_stem() };
        let has_resources =
            kind == Kind::Skill && home.read_dir().is_ok_and(|entries| entries.count() > 1);
        files.push(read_file(path).map(|text| File {
            is_json: ends_in(path, "json"),
            resources: has_resources.then(|| shown(home)),
            ..File::new(kind, &stem.unwrap_or_default().to_string_lossy(), &shown(path), text)
        }));
    }
    files
}
