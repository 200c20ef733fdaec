//! Toolchains that fetch their own dependencies, and whose tests check types by compiling.

use tribunal_core::gate::GateKind::{Build, Lint, Test};

use super::{Folder, Found, Scope, Toolchain};

pub const CARGO: Toolchain = Toolchain {
    name: "cargo",
    markers: &["Cargo.toml"],
    reads: &[],
    detect: cargo,
    scope: Scope::Subfolders,
};
pub const GO: Toolchain =
    Toolchain { name: "go", markers: &["go.mod"], reads: &[], detect: go, scope: Scope::OwnFolder };
pub const MAVEN: Toolchain = Toolchain {
    name: "maven",
    markers: &["pom.xml"],
    reads: &[],
    detect: maven,
    scope: Scope::Subfolders,
};
pub const GRADLE: Toolchain = Toolchain {
    name: "gradle",
    markers: GRADLE_FILES,
    reads: &[],
    detect: gradle,
    scope: Scope::Subfolders,
};

const GRADLE_FILES: &[&str] =
    &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

fn cargo(folder: &Folder) -> Option<Found> {
    let uses_clippy = folder.has("clippy.toml")
        || folder.has(".clippy.toml")
        || folder.read("Cargo.toml").contains("lints.clippy");
    let found = Found::default().with(uses_clippy, Lint, "cargo clippy --workspace --all-targets");
    folder.has("Cargo.toml").then(|| found.with(true, Test, "cargo test --workspace"))
}

fn go(folder: &Folder) -> Option<Found> {
    let gates = [(Build, "go build ./..."), (Lint, "go vet ./..."), (Test, "go test ./...")];
    folder.has("go.mod").then(|| {
        gates
            .into_iter()
            .fold(Found::default(), |found, (kind, command)| found.with(true, kind, command))
    })
}

fn maven(folder: &Folder) -> Option<Found> {
    // Every module's tests must run; the reports show the failures.
    let test = format!(
        "{} --batch-mode test -Dmaven.test.failure.ignore",
        if folder.has("mvnw") { "./mvnw" } else { "mvn" }
    );
    folder.has("pom.xml").then(|| Found::default().with(true, Test, test))
}

fn gradle(folder: &Folder) -> Option<Found> {
    // A daemon would outlive the gate, and run outside its sandbox.
    let test = format!(
        "{} --no-daemon --continue test",
        if folder.has("gradlew") { "./gradlew" } else { "gradle" }
    );
    GRADLE_FILES
        .iter()
        .any(|name| folder.has(name))
        .then(|| Found::default().with(true, Test, test))
}
