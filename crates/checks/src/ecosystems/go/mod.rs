//! Go modules.

mod go_test;

use super::{Cache, Ecosystem, Facts, Linter, Scope};
use crate::declared::{Folder, Recipe, linters_among};
use crate::sources::Syntax;

pub struct Go;

const FACTS: Facts = Facts {
    name: "go",
    syntax: &[GO],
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
const GO: Syntax = Syntax {
    files: &["*.go"],
    grammar: || tree_sitter_go::LANGUAGE.into(),
    functions: &["function_declaration", "method_declaration", "func_literal"],
    test: r"^func (\(.*\) )?(Test|Example|Fuzz)\w*$",
    check: r"\b(t|tb|b|s) \. (Error|Fatal|Fail|Equal)\w* \(|\b(assert|require|is) \. \w+ \(|\b(assert|check|verify|expect|Expect)\w* \(",
    runner: r#""testing"|testing\.Testing|"-?test\.|\.test""#,
    // No test can recover from a panic in another goroutine.
    breaks: &[r#"if true { go func() { panic("tribunal-" + "broke-ID") }(); select {} };"#],
    ..Syntax::NONE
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
}
