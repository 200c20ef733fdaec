//! A real Temporal server on loopback, a git remote, and workers that each have a home of their own.

use std::net::TcpListener;
use std::path::{Path, PathBuf};

use crate::{Running, World, eventually};

pub struct Cluster {
    /// Only for its folder and its cleared environment.
    machine: World,
    program: PathBuf,
    port: u16,
    server: Option<Running>,
    pub remote: String,
}

pub struct Worker {
    pub process: Running,
    pub world: World,
}

impl Cluster {
    /// Gives the world an `origin`, and sends its runs to workers. `more` goes into `[workers]`.
    pub fn start(program: &Path, world: &World, more: &str) -> Self {
        let machine = World::bare(&world.binary);
        let remote = machine.path("remote.git").display().to_string();
        world.sh(&format!("git init -q --bare {remote} && git remote add origin {remote}"));
        let (program, port) = (program.to_owned(), free_port());
        let mut cluster = Self { machine, program, port, server: None, remote };
        let address = cluster.address();
        world.configure_user(&format!(
            "[workers]\naddress = {address:?}\nremote = \"origin\"\n{more}"
        ));
        cluster.start_server();
        cluster
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn start_server(&mut self) {
        let mut command = self.machine.command(&self.program);
        let words = "server start-dev --headless --ip 127.0.0.1 --log-level error --db-filename temporal.db \
                     --dynamic-config-value frontend.enableServerVersionCheck=false --port";
        command.args(words.split_whitespace()).arg(self.port.to_string());
        self.server = Some(Running::start(&mut command));
        eventually("Temporal answers", || self.try_ask("workflow count").code == Some(0));
    }

    pub fn server_pid(&self) -> String {
        self.server.as_ref().unwrap().pid()
    }

    pub fn kill_server(&mut self) {
        self.server.take().unwrap().kill();
    }

    /// What Temporal's own command line says.
    pub fn ask(&self, words: &str) -> String {
        self.try_ask(words).expect(0).stdout
    }

    fn try_ask(&self, words: &str) -> crate::Ran {
        let mut command = self.machine.command(&self.program);
        Running::start(command.args(words.split(' ')).args(["--address", &self.address()])).wait()
    }

    /// A machine with the scripted agent of `world`, whose calls are so counted in one place.
    pub fn machine_for(&self, world: &World) -> World {
        let machine = World::bare(&world.binary);
        let (agent, program) = (world.path("agent"), world.path("agent/agent.sh"));
        machine.configure_user(&format!(
            "[backends.scripted]\nkind = \"command\"\ncommand = [\"sh\", {program:?}]\n[sandbox]\nwritable = [{agent:?}]"
        ));
        machine
    }

    /// Returns once it polls. Its agents find its name in `$WORKER`.
    pub fn worker(&self, world: &World, name: &str, jobs: u32) -> Worker {
        let mut world = self.machine_for(world);
        world.set_env("WORKER", name);
        let (address, jobs) = (self.address(), jobs.to_string());
        let process = world.start(&[
            "worker",
            "--temporal",
            &address,
            "--repository",
            &self.remote,
            "--name",
            name,
            "--jobs",
            &jobs,
        ]);
        process.until_it_says("polling");
        Worker { process, world }
    }

    /// The refs on the remote.
    pub fn refs(&self) -> String {
        self.machine.git(&format!("ls-remote {}", self.remote))
    }
}

/// From below the range that the system hands out, so that it stays free while the server is down.
fn free_port() -> u16 {
    static NEXT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    loop {
        let nth = NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let port = 20_000 + ((std::process::id() * 37 + nth) % 10_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}
