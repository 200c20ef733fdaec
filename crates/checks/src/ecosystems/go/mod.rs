//! Go modules.

mod go_test;

use super::{Cache, Ecosystem, Facts, Linter, Scope, TestHeader};
use crate::declared::{Folder, Recipe, linters_among};

pub struct Go;

const FACTS: Facts = Facts {
    name: "go",
    runners: &[&go_test::GoTest],
    markers: &["go.mod"],
    scope: Scope::OwnFolder,
    manifests: &["go.work"],
    lock_files: &["go.sum"],
    linter_settings: &[".golangci.*"],
    linters: &[
        Linter::lint("go vet"),
        Linter::lint("golangci-lint run"),
        Linter::lint("staticcheck"),
    ],
    programs: &[("go", "install Go from https://go.dev/dl")],
    home: &[".config/go/env"],
    caches: &[
        Cache { parts: &["pkg/"], ..Cache::new("go", "go", "GOPATH") },
        Cache::new("go", "go/pkg/mod", "GOMODCACHE"),
        Cache::new("go", ".cache/go-build", "GOCACHE"),
    ],
    ..Facts::NONE
};

impl Ecosystem for Go {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn recipes(&self, folder: &Folder) -> Vec<Recipe> {
        // A module may only pin the versions of tools.
        if !folder.has("go.mod") || !folder.files().any(|file| file.ends_with(".go")) {
            return Vec::new();
        }
        vec![Recipe::new(
            None,
            &linters_among(&folder.commands(), FACTS.linters, ""),
            "go test ./...",
        )]
    }

    fn test_header(&self, path: &str) -> Option<TestHeader> {
        let line = || crate::pattern!(r"^func ((?:Test|Example|Fuzz)\w*)\(");
        path.ends_with(".go").then(|| TestHeader { line: line(), mark: None })
    }
}
