//! A started process, and what it printed.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::{Signal, eventually};

pub struct Running {
    child: Child,
    stdout: File,
    stderr: File,
}

pub struct Ran {
    /// Nothing after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap());
        let [out, err] = [&stdout, &stderr].map(|file| file.try_clone().unwrap());
        command.stdin(Stdio::null()).stdout(out).stderr(err);
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub fn pid(&self) -> String {
        self.child.id().to_string()
    }

    pub fn signal(&self, signal: Signal) {
        crate::signal(&self.pid(), signal);
    }

    /// Waits until stderr holds this text.
    #[track_caller]
    pub fn until_it_says(&self, text: &str) {
        eventually(&format!("it says {text:?}"), || so_far(&self.stderr).contains(text));
    }

    /// Of stdout, once it is there.
    pub fn first_line(&self) -> String {
        eventually("it prints a line", || so_far(&self.stdout).contains('\n'));
        so_far(&self.stdout).lines().next().unwrap().to_owned()
    }

    pub fn kill(self) {
        self.signal(Signal::KILL);
        self.wait();
    }

    pub fn wait(mut self) -> Ran {
        let code = self.child.wait().unwrap().code();
        Ran { code, stdout: so_far(&self.stdout), stderr: so_far(&self.stderr) }
    }
}

/// A failed test leaves no run behind.
impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Without moving the offset that the writer shares.
fn so_far(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr))
    }

    /// The run object, if the run ended so and with the exit code that goes with it.
    #[track_caller]
    pub fn ended(&self, outcome: &str) -> Value {
        let code = match outcome {
            "verified" | "planned" | "reviewed" | "done" | "running" => 0,
            "waiting" => 3,
            "paused" => 4,
            _ => 1,
        };
        let run = self.json();
        let ending = (run["outcome"].as_str(), self.code);
        assert_eq!(ending, (Some(outcome), Some(code)), "{run:#}\n{}", self.stderr);
        run
    }
}
