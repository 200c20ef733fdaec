#!/bin/sh
# Needs cargo.
# Run:      cd app && tribunal verify fix --base main
# Expected: verified. By hand `cargo test` passes.
set -eu
start() { git init -q -b main .; git config user.name Test; git config user.email test@example.invalid; }
save() { git add -A; git commit -qm "$1"; }
mkdir -p lib/src app/src
printf '[package]\nname = "lib"\nversion = "0.1.0"\nedition = "2021"\n' > lib/Cargo.toml
echo 'pub fn zero() -> i32 { 0 }' > lib/src/lib.rs
cd app
start
echo /target > .gitignore
printf '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nlib = { path = "../lib" }\n' > Cargo.toml
echo 'pub fn add(a: i32, b: i32) -> i32 { lib::zero() + a - b }' > src/lib.rs
mkdir tests
printf '#[test]\nfn zero() { assert_eq!(app::add(1, 0), 1); }\n' > tests/add.rs
cargo generate-lockfile -q --offline
save start
git checkout -qb fix
echo 'pub fn add(a: i32, b: i32) -> i32 { lib::zero() + a + b }' > src/lib.rs
printf '#[test]\nfn sum() { assert_eq!(app::add(2, 3), 5); }\n' >> tests/add.rs
save "fix add"
git checkout -q main
