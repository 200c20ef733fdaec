//! `include_dir!` does not notice a file that is added.

fn main() {
    println!("cargo::rerun-if-changed=builtin");
    println!("cargo::rerun-if-changed=prompts");
}
