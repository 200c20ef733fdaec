//! A child's output and exit reason on disk, where they outlive Tribunal.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tribunal_core::text::decode;
use tribunal_core::{Context, MIB, Result};

use crate::ExitReason;

const HEAD: u64 = MIB as u64;
/// Holds the largest reply that an agent may give.
const TAIL: u64 = 17 * MIB as u64;
/// Disk space that is held ahead of a child's output, for a reply that comes when the disk is full.
const HELD_AHEAD: u64 = 256 * 1024;
const CUT: &[u8] = b"\n[output was cut here]\n";
const EXIT_REASON: &str = "ending.json";

/// A folder for one child.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spool(PathBuf);

impl Spool {
    pub fn at(dir: PathBuf) -> Self {
        Self(dir)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn stdout(&self) -> PathBuf {
        self.path("stdout")
    }

    pub fn stderr(&self) -> PathBuf {
        self.path("stderr")
    }

    /// Writes a file whole or not at all.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let (path, draft, content) = (self.path(name), self.draft_of(name), content.as_ref());
        fs::create_dir_all(&self.0)
            // Emptying the draft first would give up the space that is held for it.
            .and_then(|()| File::options().write(true).create(true).truncate(false).open(&draft))
            .and_then(|file| file.write_all_at(content, 0).and(file.set_len(content.len() as u64)))
            .and_then(|()| fs::rename(&draft, &path))
            .could_not(format_args!("write {}", path.display()))?;
        Ok(path)
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<PathBuf> {
        self.write(name, serde_json::to_vec(value).could_not(format_args!("encode {name}"))?)
    }

    pub fn read_json<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(name)).ok()?).ok()
    }

    /// Nothing if the supervisor did not live to record it; an error if the supervisor failed.
    pub fn exit_reason(&self) -> Option<Result<ExitReason, String>> {
        self.read_json(EXIT_REASON)
    }

    /// Feeds the stored stdout to `listen`, as the live one was.
    pub fn replay(&self, mut listen: impl FnMut(&[u8])) {
        let Ok(mut file) = File::open(self.stdout()) else { return };
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = file.read(&mut buffer) {
            listen(&buffer[..length]);
        }
    }

    /// The head and tail of a file, in about `max_bytes`; empty if there is none.
    pub fn excerpt(path: &Path, max_bytes: usize) -> String {
        let read = || -> io::Result<Vec<u8>> {
            let file = File::open(path)?;
            let (length, max_bytes) = (file.metadata()?.len(), max_bytes as u64);
            let part = |from: u64, count: u64| {
                let mut bytes = vec![0; count as usize];
                file.read_exact_at(&mut bytes, from).map(|()| bytes)
            };
            if length <= max_bytes {
                return part(0, length);
            }
            let tail = max_bytes * 3 / 4;
            Ok([&part(0, max_bytes / 4)?, CUT, &part(length - tail, tail)?].concat())
        };
        decode(&read().unwrap_or_default()).text.trim().to_owned()
    }

    pub(crate) fn prepare(&self) -> Result<()> {
        let _ = fs::remove_file(self.path(EXIT_REASON));
        fs::create_dir_all(&self.0)
            .and_then(|()| File::create(self.draft_of(EXIT_REASON)))
            .and_then(|draft| hold_space(&draft, 4096))
            .could_not(format_args!("create {}", self.0.display()))
    }

    fn draft_of(&self, name: &str) -> PathBuf {
        self.path(&format!("{name}.draft"))
    }

    pub(crate) fn record(&self, exit_reason: &Result<ExitReason, String>) -> Result<PathBuf> {
        self.write_json(EXIT_REASON, exit_reason)
    }
}

/// Fails only for a full disk; a system that cannot hold space goes without.
#[cfg(target_os = "linux")]
fn hold_space(file: &File, bytes: u64) -> io::Result<()> {
    use rustix::io::Errno;
    match rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, bytes) {
        Err(full @ (Errno::NOSPC | Errno::DQUOT)) => Err(full.into()),
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
fn hold_space(_: &File, _: u64) -> io::Result<()> {
    Ok(())
}

/// A file that keeps the head and the tail of what is appended to it.
pub(crate) struct CappedFile {
    file: File,
    length: u64,
    held: u64,
    head: u64,
    tail: u64,
}

impl CappedFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(true).open(path)?;
        hold_space(&file, HELD_AHEAD)?;
        Ok(Self { file, length: 0, held: HELD_AHEAD, head: HEAD, tail: TAIL })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.length)?;
        self.length += bytes.len() as u64;
        if self.length + HELD_AHEAD / 2 > self.held {
            self.held = self.length + HELD_AHEAD;
            // What is still held may be enough for the reply.
            let _ = hold_space(&self.file, self.held);
        }
        // Cutting only at a multiple of the tail keeps the copying in proportion to the output.
        if self.length > self.head + 3 * self.tail { self.cut() } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.length > self.head + CUT.len() as u64 + self.tail {
            self.cut()?;
        }
        // Gives back the space that is held.
        self.file.set_len(self.length)
    }

    fn cut(&mut self) -> io::Result<()> {
        let (mut from, mut to) = (self.length - self.tail, self.head + CUT.len() as u64);
        self.file.write_all_at(CUT, self.head)?;
        let mut buffer = vec![0; 64 * 1024];
        while let length @ 1.. = self.file.read_at(&mut buffer, from)? {
            self.file.write_all_at(&buffer[..length], to)?;
            from += length as u64;
            to += length as u64;
        }
        (self.length, self.held) = (to, to);
        self.file.set_len(to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capped_file_keeps_its_head_and_tail() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        for (total, piece) in [(0, 1), (50, 7), (74, 74), (131, 1), (5000, 13), (5000, 900)] {
            let all: Vec<u8> = (0..total).map(|n| (n % 251) as u8).collect();
            let mut file = CappedFile { head: 10, tail: 40, ..CappedFile::create(&path).unwrap() };
            all.chunks(piece).for_each(|piece| file.append(piece).unwrap());
            file.finish().unwrap();
            let expected =
                if total <= 73 { all } else { [&all[..10], CUT, &all[total - 40..]].concat() };
            assert_eq!(fs::read(&path).unwrap(), expected, "{total} bytes");
        }
    }
}
