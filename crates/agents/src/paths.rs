//! Keeping a path that a model gives inside its checkout.

use std::path::{Component, Path, PathBuf};

/// With every link resolved. It need not exist. The error is worded for the model.
pub fn within(checkout: &Path, given: &Path) -> Result<PathBuf, String> {
    let refusal =
        || format!("{} is outside the checkout; give a path from its root", given.display());
    let root = checkout.canonicalize().map_err(|cause| cause.to_string())?;
    let mut path = root.clone();
    for part in given.components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            _ => path.push(part),
        }
        // A link that leads nowhere could be written through.
        if path.is_symlink() {
            path = path.canonicalize().map_err(|_| refusal())?;
        }
    }
    let inner = path.strip_prefix(&root).map_err(|_| refusal())?;
    if inner.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
        return Err("what is in .git is git's own".to_owned());
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_path_leads_out() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("tree");
        std::fs::create_dir_all(root.join("src")).unwrap();
        for (link, target) in [("out", ".."), ("nowhere", "../new"), ("in", "src"), ("git", ".git")]
        {
            symlink(target, root.join(link)).unwrap();
        }
        for path in [
            "../x",
            "/etc/passwd",
            "out/x",
            "nowhere",
            "none/../out/x",
            "in/../../x",
            ".git/config",
            "git/x",
            "../tree2/x",
        ] {
            assert!(within(&root, Path::new(path)).is_err(), "{path}");
        }
        for path in ["in/new/x", "./src/../src/new/x", root.join("src/new/x").to_str().unwrap()] {
            assert_eq!(within(&root, Path::new(path)), Ok(root.join("src/new/x")));
        }
    }
}
