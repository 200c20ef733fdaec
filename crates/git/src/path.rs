use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A path from the root of a repository, as git gives it: any bytes, and `/` after a folder.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RepoPath(Vec<u8>);

impl RepoPath {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.0.strip_suffix(b"/").unwrap_or(&self.0)))
    }

    pub fn is_folder(&self) -> bool {
        self.0.ends_with(b"/")
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.as_path().starts_with(other.as_path())
    }

    #[must_use]
    pub fn join(&self, inner: &Self) -> Self {
        Self::from(self.as_path().join(inner.as_path()).as_path())
    }

    /// One record for `update-index -z --index-info`.
    pub(crate) fn index_entry(&self, mode_and_id: &str) -> Vec<u8> {
        [mode_and_id.as_bytes(), b"\t", self.bytes(), b"\0"].concat()
    }

    pub(crate) fn list(output: &[u8]) -> Vec<Self> {
        fields(output).map(Self::new).collect()
    }

    pub(crate) fn nul_separated<'a>(paths: impl IntoIterator<Item = &'a Self>) -> Vec<u8> {
        paths.into_iter().flat_map(|path| path.0.iter().copied().chain([0])).collect()
    }
}

impl AsRef<Path> for RepoPath {
    fn as_ref(&self) -> &Path {
        self.as_path()
    }
}

impl From<&Path> for RepoPath {
    fn from(path: &Path) -> Self {
        Self::new(path.as_os_str().as_bytes())
    }
}

/// Bytes that are not UTF-8 appear as `\xNN`.
impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            f.write_str(chunk.valid())?;
            chunk.invalid().iter().try_for_each(|byte| write!(f, "\\x{byte:02x}"))?;
        }
        Ok(())
    }
}

/// The fields of `-z` output.
pub(crate) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub(crate) fn names(paths: &[RepoPath]) -> Vec<String> {
    paths.iter().map(RepoPath::to_string).collect()
}
