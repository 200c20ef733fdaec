fn main() {
    // `include_dir!` does not tell Cargo what it reads.
    println!("cargo::rerun-if-changed=templates");
}
