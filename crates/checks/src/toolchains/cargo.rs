use tribunal_core::gate::{Checks, Gate, GateKind};

use super::{Project, Toolchain};

pub const TOOLCHAIN: Toolchain = Toolchain { name: "cargo", reads: &[], detect };

fn detect(project: &Project) -> Option<Checks> {
    let test = Gate::new("test", GateKind::Test, "cargo test --workspace --no-fail-fast");
    project.has("Cargo.toml").then(|| Checks { installs: Vec::new(), gates: vec![test] })
}
