//! A user's machine in a temporary folder.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Ran, Running};

const TOOLS: &str = "awk basename cat chmod cp cut dirname env git grep head ln ls mkdir mkfifo mv rm sed sh sleep sort tail touch tr uname wc yes";

pub struct World {
    _folder: tempfile::TempDir,
    root: PathBuf,
    pub binary: PathBuf,
    /// Where commands run.
    pub cwd: PathBuf,
    pub repo: PathBuf,
    pub env: BTreeMap<String, OsString>,
}

impl World {
    /// A git user with an empty repository, and no agent.
    pub fn bare(binary: impl Into<PathBuf>) -> Self {
        Self::within(&std::env::temp_dir(), binary)
    }

    pub fn within(parent: &Path, binary: impl Into<PathBuf>) -> Self {
        // Not hidden, or checkouts would go outside it.
        let folder = tempfile::Builder::new().prefix("world-").tempdir_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        let place = |name: &str| {
            fs::create_dir(root.join(name)).unwrap();
            root.join(name).into_os_string()
        };
        let env = [
            ("HOME", place("home")),
            ("PATH", place("bin")),
            ("TMPDIR", place("tmp")),
            ("TRIBUNAL_HOME", place("state")),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let repo = PathBuf::from(place("repo"));
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        let world =
            Self { _folder: folder, root, binary: binary.into(), cwd: repo.clone(), repo, env };
        world.install(TOOLS);
        let identity = "[user]\nname = Test User\nemail = user@example.invalid\n[init]\ndefaultBranch = main\n";
        write(&world.path("home/.gitconfig"), identity);
        world.git("init -q");
        world
    }

    /// With a project whose one test fails until `answer.txt` holds 42.
    pub fn with_project(self) -> Self {
        self.write("answer.txt", "41\n").write("test.sh", include_str!("../scripts/test.sh"));
        self.gate("sh test.sh");
        self
    }

    /// Commits the project's only gate, and everything else.
    pub fn gate(&self, command: &str) -> &Self {
        self.configure(&format!("[[gates]]\nname = \"test\"\ncommand = '''{command} '''\n"))
    }

    /// Commits the project's configuration, and everything else.
    pub fn configure(&self, toml: &str) -> &Self {
        self.write(".tribunal/config.toml", toml).commit("Set up the project")
    }

    /// Adds to the end of the user's configuration.
    pub fn configure_user(&self, toml: &str) -> &Self {
        let file = self.path("state/config.toml");
        write(&file, fs::read_to_string(&file).unwrap_or_default() + toml + "\n");
        self
    }

    /// Leaves `[sandbox]` as the last table of the user's configuration.
    pub fn allow_writes(&self, path: &Path) -> &Self {
        const TABLE: &str = "[sandbox]\nwritable = [";
        let file = self.path("state/config.toml");
        let text = fs::read_to_string(&file).unwrap_or_default();
        let (before, rest) = text.split_once(TABLE).unwrap_or((&text, "]\n"));
        let (others, after) = rest.split_once("]\n").unwrap();
        write(&file, format!("{before}{after}{TABLE}{path:?}, {others}]\n"));
        self
    }

    /// Puts programs of this machine on the scratch PATH.
    pub fn install(&self, programs: &str) -> &Self {
        for program in programs.split_whitespace() {
            let found =
                which::which(program).unwrap_or_else(|_| panic!("this test needs `{program}`"));
            self.link(program, &found);
        }
        self
    }

    pub fn link(&self, name: &str, program: &Path) -> &Self {
        let link = self.path("bin").join(name);
        let _ = fs::remove_file(&link);
        symlink(program, link).unwrap();
        self
    }

    /// The Rust toolchain that built the tests, without rustup.
    pub fn install_rust(&self) -> &Self {
        let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
        let bin = Path::new(str::from_utf8(&sysroot).unwrap().trim()).join("bin");
        ["cargo", "rustc", "rustdoc"].iter().for_each(|tool| _ = self.link(tool, &bin.join(tool)));
        self.install("as cc ld")
    }

    /// Writes an executable shell script.
    pub fn program(&self, path: &str, body: &str) -> &Self {
        let file = self.path(path);
        let _ = fs::remove_file(&file);
        write(&file, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Below the world's own folder, which holds `bin`, `home`, `repo`, `state` and `tmp`.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.env.insert(name.to_owned(), value.into());
        self
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        write(&self.repo.join(path), content);
        self
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap()
    }

    pub fn commit(&self, subject: &str) -> &Self {
        self.sh(&format!("git add -A && git commit -q --allow-empty -m '{subject}'"));
        self
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.cwd);
        command
    }

    /// The trimmed stdout of a script that must succeed. `$TRIBUNAL` is the binary.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.try_sh(script).expect(0).stdout.trim_end().to_owned()
    }

    pub fn try_sh(&self, script: &str) -> Ran {
        Running::start(self.command("/bin/sh").args(["-c", script]).env("TRIBUNAL", &self.binary))
            .wait()
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        self.sh(&format!("git {arguments}"))
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::start(self.command(&self.binary).args(arguments))
    }

    pub fn tribunal(&self, arguments: &[&str]) -> Ran {
        self.start(arguments).wait()
    }

    /// A command line, as a shell reads it, with `--json`.
    pub fn json(&self, command: &str) -> Ran {
        self.try_sh(&format!("$TRIBUNAL {command} --json"))
    }

    /// `run --json` on the usual request.
    pub fn start_run(&self, flags: &[&str]) -> Running {
        self.start(&[&["run", "fix the answer", "--effort", "quick", "--json"], flags].concat())
    }

    pub fn run(&self, flags: &[&str]) -> Ran {
        self.start_run(flags).wait()
    }

    /// How many of the newest run's steps have a key that starts so.
    pub fn steps_named(&self, start: &str) -> usize {
        let steps = self.tribunal(&["show", "--json"]).json()["steps"].take();
        let keys = steps.as_array().unwrap().iter().map(|step| step["key"].as_str().unwrap());
        keys.filter(|key| key.starts_with(start)).count()
    }

    /// The files that a run's branch changes.
    #[track_caller]
    pub fn delivered(&self, run: &serde_json::Value) -> Vec<String> {
        let names = self.git(&format!("diff --name-only -z {} {}", run["base"], run["branch"]));
        names.split_terminator('\0').map(str::to_owned).collect()
    }

    /// Every byte of the user's checkout and `.git`, except objects and Tribunal's own refs.
    pub fn checkout_state(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let tribunals = |path: &Path| {
            ["/.git/objects", "refs/tribunal", "refs/heads/tribunal", "refs/notes"]
                .iter()
                .any(|part| path.to_string_lossy().contains(part))
        };
        let mut files = files_below(&self.repo);
        files.retain(|path, _| !tribunals(path));
        files
    }

    /// The journal, the logs and the checkouts' records.
    pub fn stored(&self) -> String {
        let files = files_below(&self.path("state")).into_values();
        files.map(|content| String::from_utf8_lossy(&content).into_owned()).collect()
    }
}

fn files_below(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(dir).into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap())).collect()
}

pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
