use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_core::ids::digest;
use tribunal_core::{Context, Result};

use crate::Journal;

impl Journal {
    /// Gives the digest by which to ask for it.
    pub fn keep_catalog(&self, catalog: &impl Serialize) -> Result<String> {
        let content = serde_json::to_string(catalog).could_not("encode the catalog")?;
        let digest = digest(&content);
        self.execute("INSERT OR IGNORE INTO catalogs VALUES (?, ?)", [&digest, &content])?;
        Ok(digest)
    }

    pub fn catalog<T: DeserializeOwned>(&self, digest: &str) -> Result<Option<T>> {
        Ok(self.decoded("SELECT content FROM catalogs WHERE digest = ?", [digest])?.pop())
    }
}
