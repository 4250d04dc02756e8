//! A file that can be read while it is still arriving.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::base::{Code, Error, Result};

pub struct Input {
    file: File,
    state: Mutex<State>,
    changed: Condvar,
    deadline: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// With the bytes so far.
    Arriving(u64),
    Whole,
    Abandoned,
}

impl Input {
    pub fn whole(file: File) -> Self {
        Self { file, state: Mutex::new(State::Whole), changed: Condvar::new(), deadline: Instant::now() }
    }

    /// `file` is empty. Readers wait for [`Self::append`] until [`Self::end`], but they hold memory meanwhile, so once
    /// `patience` has passed they fail with `busy` instead.
    pub fn arriving(file: File, patience: Duration) -> Self {
        Self { state: Mutex::new(State::Arriving(0)), deadline: Instant::now() + patience, ..Self::whole(file) }
    }

    /// For one caller at a time.
    pub fn append(&self, piece: &[u8]) -> Result<()> {
        let State::Arriving(length) = *self.state() else { return Ok(()) };
        self.file.write_all_at(piece, length)?;
        self.advance(State::Arriving(length + piece.len() as u64));
        Ok(())
    }

    /// Unless the file is `whole`, its readers fail, so that none takes a part for all of it. Only the first call counts.
    pub fn end(&self, whole: bool) {
        self.advance(if whole { State::Whole } else { State::Abandoned });
    }

    /// For formats whose index is at their end.
    pub fn file(&self) -> Result<&File> {
        self.wait_past(u64::MAX).map(|_| &self.file)
    }

    /// Reads from the start, `step` bytes at a time.
    pub fn reader(&self, step: usize) -> impl BufRead + Send {
        BufReader::with_capacity(step, Reader { input: self, at: 0 })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn advance(&self, next: State) {
        if let state @ State::Arriving(_) = &mut *self.state() {
            *state = next;
        }
        self.changed.notify_all();
    }

    /// Returns how many bytes may be read from `at`, once there are any or no more will come.
    fn wait_past(&self, at: u64) -> Result<u64> {
        let waits = |state: &mut State| matches!(*state, State::Arriving(length) if length <= at);
        let left = self.deadline.saturating_duration_since(Instant::now());
        match *self.changed.wait_timeout_while(self.state(), left, waits).unwrap_or_else(PoisonError::into_inner).0 {
            State::Arriving(length) if length <= at => Err(Error::new(Code::Busy, "the file is slow to arrive")),
            State::Arriving(length) => Ok(length - at),
            State::Whole => Ok(u64::MAX),
            State::Abandoned => Err(Error::new(Code::MalformedRequest, "the file broke off before its end")),
        }
    }
}

struct Reader<'a> {
    input: &'a Input,
    at: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let ready = self.input.wait_past(self.at).map_err(io::Error::other)?.min(out.len() as u64);
        let count = self.input.file.read_at(&mut out[..ready as usize], self.at)?;
        self.at += count as u64;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_gets_all_of_a_file_or_an_error() {
        for whole in [true, false] {
            let input = Input::arriving(tempfile::tempfile().unwrap(), Duration::from_secs(600));
            let read = std::thread::scope(|scope| {
                let reading = scope.spawn(|| io::read_to_string(input.reader(7)).ok());
                (0..1000).for_each(|_| input.append(b"a,b\n").unwrap());
                input.end(whole);
                input.end(!whole);
                reading.join().unwrap()
            });
            assert_eq!((read, input.file().is_ok()), (whole.then(|| "a,b\n".repeat(1000)), whole));
        }
    }
}
