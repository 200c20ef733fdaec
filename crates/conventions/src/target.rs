//! The file or folder that conventions are asked for, and the arithmetic of paths.

use std::path::{Component, Path, PathBuf};

pub struct Target {
    pub folder: PathBuf,
    pub file: Option<PathBuf>,
}

impl Target {
    pub fn new(at: &Path, is_file: bool) -> Self {
        let at = normalise(at);
        match at.parent().filter(|_| is_file) {
            Some(folder) => Self { folder: folder.to_owned(), file: Some(at) },
            None => Self { folder: at, file: None },
        }
    }

    /// The file as the patterns of a config in `base` see it.
    pub fn file_from(&self, base: &Path) -> Option<String> {
        self.file.as_ref().map(|file| relative(base, file))
    }

    /// The file, or for a folder an ordinary source file in it. Some configs say everything
    /// under a pattern, and would otherwise look empty.
    pub fn source_file(&self, extension: &str) -> PathBuf {
        self.file.clone().unwrap_or_else(|| self.folder.join(format!("src/index.{extension}")))
    }
}

/// Without `.` and `..`, and without asking the disk.
pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = normal.pop(),
            name => normal.push(name),
        }
    }
    normal
}

/// The way from `base` to `path`, both normalised.
pub fn relative(base: &Path, path: &Path) -> String {
    let shared = base.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = base.components().skip(shared).map(|_| "..".into());
    let down = path.components().skip(shared).map(|name| name.as_os_str().to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join("/")
}

pub fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}
