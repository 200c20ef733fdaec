//! One seed's workflow, and what is done to it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;
use tribunal_testkit::{Ran, Running, Signal, World, is_alive};

use super::verdicts::{self, Fault};
use crate::{Result, succeed};

const KINDS: &str = "advise critique diagnose document drift explore fix implement judge plan plan_gate propose \
                     pull_request requirement research review revise speak synthesize validate write_tests";
/// With no fault left to come, a scenario ends well within these.
const MOST_RESUMES: usize = 8;
const TIMEOUT: Duration = Duration::from_secs(180);

struct Workflow {
    name: &'static str,
    /// A script that is run first, with no fault.
    before: &'static str,
    command: &'static str,
    /// About how long it takes, so that faults land all over it.
    milliseconds: u64,
    /// The start of the paths that it is asked to change.
    changes: &'static [&'static str],
}

const fn workflow(name: &'static str, command: &'static str, milliseconds: u64) -> Workflow {
    Workflow { name, before: "", command, milliseconds, changes: &[] }
}

const EDIT: &str = "echo 42 >answer.txt";
const FAILED_RUN: &str = "echo 'echo 40 >answer.txt; finish' >../agent/implement.last; ! $TRIBUNAL run fix --effort quick";
const WORKFLOWS: &[Workflow] = &[
    workflow("run, quick", "run fix --effort quick", 600),
    workflow("run, auto", "run fix", 1200),
    workflow("run, standard", "run fix --effort standard", 1500),
    workflow("run, thorough", "run fix --effort thorough --max-rounds 2", 4000),
    workflow("plan", "plan fix --effort standard", 500),
    workflow("act", "act --plan ../plan.md", 1000),
    workflow("meet", "meet rounding --max-rounds 2", 700),
    workflow("refine", "refine ../plan.md --max-rounds 2", 500),
    workflow("batch", "batch ../batch.txt --effort quick", 1200),
    Workflow { before: EDIT, ..workflow("review", "review", 400) },
    Workflow { before: EDIT, changes: &["work-"], ..workflow("review --fix", "review --fix", 600) },
    Workflow {
        before: FAILED_RUN,
        ..workflow("run --continue", "run --continue '' more --effort quick", 700)
    },
    Workflow {
        before: "$TRIBUNAL run fix --effort quick && echo x >new.md && git add -A && git commit -qm New",
        ..workflow("update", "update", 600)
    },
    Workflow {
        before: "$TRIBUNAL issue new -R local -t Fix -b '- [ ] The answer is 42'",
        changes: &[".claude/.idd", ".git/refs/heads/idd", ".git/logs/refs/heads/idd"],
        ..workflow("issue all", "issue all 1 -R local --effort quick", 1500)
    },
    Workflow {
        before: "git switch -qc topic && echo 42 >answer.txt",
        ..workflow("pr --dry-run", "pr --dry-run -R local", 300)
    },
];

pub struct Scenario {
    pub world: World,
    workflow: &'static Workflow,
    rng: Rng,
    disk: PathBuf,
    facts: Vec<String>,
    pub earlier_runs: usize,
    /// By a full disk or a killed child, either of which can fail a gate or a turn.
    pub was_damaged: bool,
    /// Of all commands.
    pub stderr: String,
}

impl Scenario {
    /// What happened, and what should not have.
    pub fn play(seed: u64, binary: &Path) -> Result<(Vec<String>, Vec<Fault>)> {
        let (disk, outside) = (tempfile::tempdir()?, tempfile::tempdir()?);
        succeed(
            Command::new("mount").args(["-t", "tmpfs", "-o", "size=48m", "soak"]).arg(disk.path()),
        )?;
        let played =
            Self::new(seed, binary, disk.path(), outside.path()).and_then(Self::run_with_faults);
        succeed(Command::new("umount").arg("--lazy").arg(disk.path()))?;
        played
    }

    fn new(seed: u64, binary: &Path, disk: &Path, outside: &Path) -> Result<Self> {
        let (mut rng, workflow) =
            (Rng::with_seed(seed), &WORKFLOWS[seed as usize % WORKFLOWS.len()]);
        let world = World::within(disk, binary).with_project();
        std::os::unix::fs::symlink(outside, world.path("agent"))?;
        let world = world.with_agent();
        world.install("cksum").configure_user("[limits]\ntimeout = \"4s\"");
        world
            .write("../plan.md", "## Task a: fix the answer\n")
            .write("../batch.txt", "one\ntwo\nthree\n");
        world
            .write("../agent/turn.sh", include_str!("turn.sh"))
            .write("../agent/test.sh", world.read("test.sh"));
        let (size, repo) = (["small", "medium"][rng.usize(..2)], &world.repo);
        let script = |unruly| {
            format!("seed={seed} unruly={unruly} size={size} repo={repo:?}; . $here/turn.sh")
        };
        if !workflow.before.is_empty() {
            world.sh(workflow.before);
        }
        let script = script([0, 8, 24][rng.usize(..3)]);
        KINDS.split_whitespace().for_each(|kind| _ = world.on(kind, &[&script]));
        let earlier_runs = world.json("status").json().as_array().map_or(0, Vec::len);
        let (facts, disk) = (vec![format!("Workflow: {}", workflow.name)], disk.to_owned());
        Ok(Self {
            world,
            workflow,
            rng,
            disk,
            facts,
            earlier_runs,
            was_damaged: false,
            stderr: String::new(),
        })
    }

    fn run_with_faults(mut self) -> Result<(Vec<String>, Vec<Fault>)> {
        let before = self.checkout();
        let mut faults_to_come = self.rng.usize(..4);
        for _ in 0..faults_to_come + MOST_RESUMES {
            let Some(command) = self.next_command() else { break };
            // A review asks nothing.
            let yes = if command.starts_with("review") { "" } else { "--yes" };
            let mut shell = self.world.command("/bin/sh");
            shell
                .args(["-c", &format!("exec \"$0\" {command} {yes} --json")])
                .arg(&self.world.binary);
            let running = Running::start(&mut shell);
            if faults_to_come > 0 {
                faults_to_come -= 1;
                self.inject_fault(&running);
            }
            let ran = finish(running).ok_or_else(|| format!("`{command}` hangs"))?;
            self.stderr += &ran.stderr;
            let _ = fs::remove_file(self.disk.join("filler"));
        }
        let mut faults = verdicts::of(&self)?;
        if let Some(command) = self.next_command() {
            let last_line = self.stderr.lines().last().unwrap_or_default();
            let reason = self.runs().first().map(|it| it["reason"].clone());
            faults.push((
                verdicts::BROKEN,
                format!("`{command}` never ends: {last_line} {reason:?}"),
            ));
        }
        let after = self.checkout();
        let changed =
            before.iter().chain(&after).find(|it| !before.contains(it) || !after.contains(it));
        faults.extend(
            changed.map(|(path, _)| (verdicts::CHANGED_CHECKOUT, path.display().to_string())),
        );
        if !faults.is_empty() {
            eprintln!("{}\n{}{}", self.facts.join(", "), self.stderr, self.log("").join("\n"));
        }
        let outcomes =
            self.runs().into_iter().map(|run| format!("Runs that ended {}", run["outcome"]));
        self.facts.extend(outcomes.map(|fact| fact.replace('"', "`")));
        self.count("Turns that hung, lied or were malformed", self.log("misbehaved").len());
        self.count("Honest turns", self.log("replied").len());
        Ok((self.facts, faults))
    }

    fn count(&mut self, fact: &str, times: usize) {
        self.facts.extend(vec![fact.to_owned(); times]);
    }

    fn inject_fault(&mut self, running: &Running) {
        std::thread::sleep(Duration::from_millis(self.rng.u64(..self.workflow.milliseconds)));
        let mut children = self.processes();
        children.retain(|(pid, _)| *pid != running.pid());
        let (name, damages) = match self.rng.usize(..8) {
            _ if !is_alive(&running.pid()) => return,
            0 | 1 => {
                // It fails once the disk is full.
                let _ = fs::write(self.disk.join("filler"), vec![0; 48 << 20]);
                ("a full disk", true)
            }
            2 | 3 if let Some((pid, _)) = self.rng.choice(&children) => {
                // It may have ended by now.
                let _ = Command::new("sh").args(["-c", "kill -9 $0", pid]).output();
                ("SIGKILL to a supervisor, an agent, a gate or git", true)
            }
            4 => {
                running.signal(Signal::INT);
                ("SIGINT", false)
            }
            _ => {
                running.signal(Signal::KILL);
                ("SIGKILL", false)
            }
        };
        self.facts.push(format!("Hit by {name}"));
        self.was_damaged |= damages;
    }

    /// The ids and command lines of those that have this scenario's home.
    pub fn processes(&self) -> Vec<(String, String)> {
        let home = format!("HOME={}", self.world.path("home").display());
        let ours = |process: fs::DirEntry| {
            let environment = fs::read(process.path().join("environ")).ok()?;
            environment.split(|byte| *byte == 0).find(|entry| *entry == home.as_bytes())?;
            let command = fs::read_to_string(process.path().join("cmdline")).ok()?;
            Some((process.file_name().display().to_string(), command.replace('\0', " ")))
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(ours).collect()
    }

    /// Nothing once the workflow has ended.
    fn next_command(&self) -> Option<&'static str> {
        let (runs, is_batch) = (self.runs(), self.workflow.name == "batch");
        // A killed owner's locks last for a moment in a child that it was just starting.
        let is_open =
            |run: &Value| ["paused", "waiting", "running"].iter().any(|it| run["outcome"] == *it);
        match runs.iter().any(is_open) {
            false if runs.len() >= if is_batch { 3 } else { 1 } => None,
            true if !is_batch => Some("resume --retry-now"),
            _ => Some(self.workflow.command),
        }
    }

    /// The scenario's own, newest first.
    pub fn runs(&self) -> Vec<Value> {
        let mut runs = self.world.json("status").json().as_array().cloned().unwrap_or_default();
        runs.truncate(runs.len().saturating_sub(self.earlier_runs));
        runs
    }

    /// What the agent has noted after a word.
    pub fn log(&self, word: &str) -> Vec<String> {
        let log = fs::read_to_string(self.world.path("agent/log")).unwrap_or_default();
        log.lines().filter_map(|line| Some(line.strip_prefix(word)?.trim().to_owned())).collect()
    }

    fn checkout(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let is_asked_for = |path: &Path| {
            let within = path.strip_prefix(&self.world.repo).unwrap_or(path).to_string_lossy();
            self.workflow.changes.iter().any(|start| within.starts_with(start))
        };
        self.world.checkout_state().into_iter().filter(|(path, _)| !is_asked_for(path)).collect()
    }
}

fn finish(running: Running) -> Option<Ran> {
    let started = Instant::now();
    while is_alive(&running.pid()) {
        if started.elapsed() > TIMEOUT {
            return None;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Some(running.wait())
}
