//! A child's stdout, held by Tribunal as well as by the supervisor, so that to kill either of them
//! loses nothing that the child has written.
//!
//! Every byte is in the pipe, in the spool, or in a *buffer* between them. That is a file with no
//! name, since what it holds is not redacted yet. It starts with the place in the spool where the
//! rest of it belongs.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, PipeReader, PipeWriter, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;

use rustix::net::{self, RecvAncillaryMessage, RecvFlags, SendAncillaryMessage, SendFlags};
use tribunal_core::MIB;

use crate::Spool;
use crate::secrets::Secrets;

const HEADER: u64 = size_of::<u64>() as u64;
/// The buffer is emptied at this size even in the middle of what may be a secret.
const LONGEST_BUFFER: u64 = 17 * MIB as u64;

pub(crate) struct SharedPipe {
    pipe: PipeReader,
    buffer: File,
    buffered: u64,
}

impl SharedPipe {
    /// Also sends it, and its other end, to whoever will [`SharedPipe::receive`].
    pub fn create(spool: &Spool, to: &UnixStream) -> io::Result<Self> {
        let ((pipe, end), buffer) = (io::pipe()?, nameless_file(spool)?);
        let files = [pipe.as_fd(), end.as_fd(), buffer.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut message = net::SendAncillaryBuffer::new(&mut space);
        message.push(SendAncillaryMessage::ScmRights(&files));
        net::sendmsg(to, &[IoSlice::new(&[0])], &mut message, SendFlags::empty())?;
        Ok(Self { pipe, buffer, buffered: 0 })
    }

    pub fn receive(from: impl AsFd) -> io::Result<(Self, PipeWriter)> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut message = net::RecvAncillaryBuffer::new(&mut space);
        net::recvmsg(from, &mut [IoSliceMut::new(&mut [0])], &mut message, RecvFlags::empty())?;
        let Some(RecvAncillaryMessage::ScmRights(files)) = message.drain().next() else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let files = <[OwnedFd; 3]>::try_from(Vec::from_iter(files));
        let files = files.map_err(|_| io::ErrorKind::InvalidData)?;
        files
            .iter()
            .try_for_each(|it| rustix::io::fcntl_setfd(it, rustix::io::FdFlags::CLOEXEC))?;
        let [pipe, end, buffer] = files;
        Ok((Self { pipe: pipe.into(), buffer: buffer.into(), buffered: 0 }, end.into()))
    }

    /// The spool has `stored` bytes. They are all that has been read, unless some are `held_back`.
    pub fn read(&mut self, into: &mut [u8], stored: u64, held_back: &[u8]) -> io::Result<usize> {
        if held_back.is_empty() || self.buffered > LONGEST_BUFFER {
            self.buffer.set_len(0)?;
            self.buffer.write_all_at(&[&stored.to_le_bytes(), held_back].concat(), 0)?;
            self.buffered = HEADER + held_back.len() as u64;
        }
        let length = self.take_from_the_pipe(into)?;
        self.buffered += length as u64;
        Ok(length)
    }

    fn take_from_the_pipe(&mut self, into: &mut [u8]) -> io::Result<usize> {
        // No kill can come between the two halves of a splice, as it can between a read and a write.
        #[cfg(target_os = "linux")]
        {
            let (mut at, flags) = (self.buffered, rustix::pipe::SpliceFlags::empty());
            let (pipe, buffer) = (&self.pipe, &self.buffer);
            if let Ok(length) =
                rustix::pipe::splice(pipe, None, buffer, Some(&mut at), into.len(), flags)
            {
                return buffer.read_exact_at(&mut into[..length], self.buffered).map(|()| length);
            }
        }
        let length = self.pipe.read(into)?;
        self.buffer.write_all_at(&into[..length], self.buffered).map(|()| length)
    }

    /// Once a killed supervisor's children are gone: stores what it had not.
    pub fn rescue(mut self, spool: &Spool, secrets: &Secrets) -> io::Result<()> {
        let mut buffered = vec![0; self.buffer.metadata()?.len() as usize];
        self.buffer.read_exact_at(&mut buffered, 0)?;
        let (place, mut rest) = match buffered.split_first_chunk() {
            Some((place, rest)) if !rest.is_empty() => (u64::from_le_bytes(*place), rest.to_vec()),
            _ => (u64::MAX, Vec::new()),
        };
        // A process that has escaped may still hold the other end, and write.
        let waiting = rustix::io::ioctl_fionread(&self.pipe)?;
        (&mut self.pipe).take(waiting).read_to_end(&mut rest)?;
        if rest.is_empty() {
            return Ok(());
        }
        let file = File::options().write(true).open(spool.stdout())?;
        file.write_all_at(&secrets.redact_bytes(rest), place.min(file.metadata()?.len()))
    }
}

fn nameless_file(spool: &Spool) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(file) = rustix::fs::memfd_create("output", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(file.into());
    }
    let path = spool.path("buffer");
    let file = File::options().read(true).write(true).create(true).truncate(true).open(&path)?;
    std::fs::remove_file(path).map(|()| file)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn output_is_whole_wherever_its_supervisor_dies() {
        for stored in ["one ", "one t", "one two "] {
            let dir = tempfile::tempdir().unwrap();
            let (spool, (ours, theirs)) =
                (Spool::at(dir.path().into()), UnixStream::pair().unwrap());
            let tribunals = SharedPipe::create(&spool, &ours).unwrap();
            let (mut supervisors, mut child) = SharedPipe::receive(&theirs).unwrap();
            child.write_all(b"one two three").unwrap();
            assert_eq!(supervisors.read(&mut [0; 4], 0, b"").unwrap(), 4);
            assert_eq!(supervisors.read(&mut [0; 4], 4, b"").unwrap(), 4);
            spool.write("stdout", stored).unwrap();
            tribunals.rescue(&spool, &Secrets::default()).unwrap();
            assert_eq!(std::fs::read(spool.stdout()).unwrap(), b"one two three");
        }
    }
}
