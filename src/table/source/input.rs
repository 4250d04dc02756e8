//! An upload, which can be read while it is still arriving.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::extent::{Extent, read_at, write_all_at};
use super::lake::{refuse_lake_path, refuse_uncommitted};
use super::parts::Listed;
use crate::base::{Result, fail, limits, lock};

/// One file, or several parts that lie one after another in one file.
pub struct InputFile {
    file: Arc<File>,
    scratch_dir: PathBuf,
    state: Mutex<State>,
    changed: Condvar,
    /// When readers stop waiting for more bytes.
    deadline: Instant,
}

struct State {
    arrival: Arrival,
    parts: Vec<PartStart>,
}

#[derive(Clone, Copy)]
enum Arrival {
    UnderWay { bytes: u64 },
    Whole,
    Abandoned,
}

struct PartStart {
    name: String,
    at: u64,
}

/// Whether a path names what Spark, macOS and others leave beside the data, such as `_SUCCESS` or `.part-0.crc`.
pub fn is_side_file(path: &str) -> bool {
    // A folder such as `_month=3` is a partition, and not a side file.
    let is_hidden = |name: &str| name.starts_with(['.', '_']) && !matches!(name, "." | "..") && !name.contains('=');
    path.split(['/', '\\']).any(is_hidden)
}

impl InputFile {
    pub fn whole(file: File) -> Self {
        Self::new(file, Arrival::Whole, Duration::ZERO)
    }

    /// `file` is empty. Readers wait for [`Self::append`] until [`Self::end`]. They hold memory meanwhile, so after
    /// `longest_wait` they fail with `busy` instead.
    pub fn arriving(file: File, longest_wait: Duration) -> Self {
        Self::new(file, Arrival::UnderWay { bytes: 0 }, longest_wait)
    }

    fn new(file: File, arrival: Arrival, longest_wait: Duration) -> Self {
        Self {
            file: Arc::new(file),
            scratch_dir: std::env::temp_dir(),
            state: Mutex::new(State { arrival, parts: Vec::new() }),
            changed: Condvar::new(),
            deadline: Instant::now() + longest_wait,
        }
    }

    /// Where compressed files are unpacked, if their format cannot be read as a stream.
    pub fn with_scratch_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { scratch_dir: folder.into(), ..self }
    }

    pub(super) fn scratch_dir(&self) -> &Path {
        &self.scratch_dir
    }

    /// Says that the bytes which follow are a file of their own. From the second part on, a reader that had begun on
    /// the first fails with `busy`, and must start again.
    pub fn begin_part(&self, name: &str) -> Result<()> {
        refuse_lake_path(name)?;
        let mut state = self.state();
        if state.parts.len() == limits::PARTS || name.len() > limits::NAME_BYTES {
            fail!(
                TooLarge,
                "an upload can have {} parts, with names of up to {} bytes; join or rename the files",
                limits::PARTS,
                limits::NAME_BYTES
            );
        }
        if let Arrival::UnderWay { bytes } = state.arrival {
            state.parts.push(PartStart { name: name.into(), at: bytes });
        }
        self.changed.notify_all();
        Ok(())
    }

    /// For one caller at a time.
    pub fn append(&self, piece: &[u8]) -> Result<()> {
        let Arrival::UnderWay { bytes } = self.state().arrival else { return Ok(()) };
        write_all_at(&self.file, piece, bytes)?;
        self.advance(Arrival::UnderWay { bytes: bytes + piece.len() as u64 });
        Ok(())
    }

    /// Unless the upload `is_whole`, its readers fail, so that none takes a piece for all of it. Only the first call counts.
    pub fn end(&self, is_whole: bool) {
        self.advance(if is_whole { Arrival::Whole } else { Arrival::Abandoned });
    }

    /// Whether a second part has begun.
    pub fn has_several_parts(&self) -> bool {
        self.state().parts.len() > 1
    }

    /// Whether to read the upload as parts, as far as can be told from its start.
    pub(super) fn begins_as_parts(&self) -> Result<bool> {
        let starts_with_data = |state: &State| state.parts.first().is_some_and(|part| !is_side_file(&part.name));
        let state = self.wait_until(|state, bytes| {
            state.parts.len() > 1 || bytes > 0 && (state.parts.is_empty() || starts_with_data(state))
        })?;
        Ok(state.parts.len() > 1)
    }

    /// The parts that hold data, by name. While they arrive in that order, each is given as soon as it is whole. One
    /// that comes out of order is a `busy` error, and the reader must start again when the upload has ended.
    pub(super) fn parts(&self) -> Box<dyn Iterator<Item = Result<Listed<Extent>>> + Send + '_> {
        let arrived = (0..).map_while(|index| self.part(index).transpose());
        let with_data = arrived.filter(|part| !part.as_ref().is_ok_and(|part| is_side_file(&part.name)));
        if matches!(self.state().arrival, Arrival::Whole) {
            return match with_data.collect::<Result<Vec<_>>>() {
                Ok(mut parts) => {
                    parts.sort_by(|a, b| a.name.cmp(&b.name));
                    Box::new(parts.into_iter().map(Ok))
                }
                Err(error) => Box::new(std::iter::once(Err(error))),
            };
        }
        let mut last_name = String::new();
        Box::new(with_data.map(move |part| {
            let part = part?;
            if part.name < last_name {
                fail!(Busy, "the parts do not arrive in the order of their names");
            }
            last_name.clone_from(&part.name);
            Ok(part)
        }))
    }

    /// Waits until the part is whole. `None` if the upload ends before it.
    fn part(&self, index: usize) -> Result<Option<Listed<Extent>>> {
        let state = self.wait_until(|state, _| state.parts.len() > index + 1)?;
        let Some(part) = state.parts.get(index) else {
            refuse_uncommitted(state.parts.iter().map(|part| &*part.name))?;
            return Ok(None);
        };
        let all = Extent::whole(self.file.clone())?;
        let end = state.parts.get(index + 1).map_or(all.length(), |next| next.at);
        Ok(Some(Listed { name: part.name.clone(), content: all.slice(part.at, end - part.at) }))
    }

    /// The one file, once it is whole. It is for formats whose index is at their end.
    pub(super) fn extent(&self) -> Result<Extent> {
        self.readable_from(u64::MAX)?;
        Ok(Extent::whole(self.file.clone())?)
    }

    /// Reads the one file from its start, as it arrives.
    pub(super) fn reader(&self) -> impl Read + Send {
        Reader { input: self, at: 0 }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn advance(&self, next: Arrival) {
        let mut state = self.state();
        if matches!(state.arrival, Arrival::UnderWay { .. }) {
            state.arrival = next;
        }
        self.changed.notify_all();
    }

    /// Waits until the upload is whole, or `is_enough` says so of its state and of how many bytes have come.
    fn wait_until(&self, is_enough: impl Fn(&State, u64) -> bool) -> Result<MutexGuard<'_, State>> {
        let must_wait =
            |state: &mut State| matches!(state.arrival, Arrival::UnderWay { bytes } if !is_enough(state, bytes));
        let time_left = self.deadline.saturating_duration_since(Instant::now());
        let waited = self.changed.wait_timeout_while(self.state(), time_left, must_wait);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        match state.arrival {
            Arrival::UnderWay { bytes } if !is_enough(&state, bytes) => fail!(Busy, "the file is slow to arrive"),
            Arrival::Abandoned => fail!(MalformedRequest, "the file broke off before its end"),
            _ => Ok(state),
        }
    }

    /// How many bytes of the one file may be read from `at`, once there are any or no more will come.
    fn readable_from(&self, at: u64) -> Result<u64> {
        let state = self.wait_until(|state, bytes| bytes > at || state.parts.len() > 1)?;
        if state.parts.len() > 1 {
            fail!(Busy, "the upload has more parts than were expected");
        }
        Ok(if let Arrival::UnderWay { bytes } = state.arrival { bytes - at } else { u64::MAX })
    }
}

struct Reader<'a> {
    input: &'a InputFile,
    at: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let ready = self.input.readable_from(self.at).map_err(io::Error::other)?.min(out.len() as u64);
        let count = read_at(&self.input.file, &mut out[..ready as usize], self.at)?;
        self.at += count as u64;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{Code, Error};

    fn arriving() -> InputFile {
        InputFile::arriving(tempfile::tempfile().unwrap(), Duration::from_secs(600))
    }

    #[test]
    fn a_reader_gets_all_of_a_file_or_an_error() {
        for is_whole in [true, false] {
            let input = arriving();
            let read = std::thread::scope(|scope| {
                let reading = scope.spawn(|| io::read_to_string(input.reader()).ok());
                for _ in 0..1000 {
                    input.append(b"a,b\n").unwrap();
                }
                input.end(is_whole);
                input.end(!is_whole);
                reading.join().unwrap()
            });
            assert_eq!(read, is_whole.then(|| "a,b\n".repeat(1000)));
            assert_eq!(input.extent().is_ok(), is_whole);
        }
    }

    #[test]
    fn a_reader_that_has_waited_too_long_is_told_to_come_back() {
        let input = InputFile::arriving(tempfile::tempfile().unwrap(), Duration::ZERO);
        input.append(b"a,b\n").unwrap();
        assert_eq!(Error::from(io::read_to_string(input.reader()).unwrap_err()).code, Code::Busy);
        input.end(true);
        assert_eq!(io::read_to_string(input.reader()).unwrap(), "a,b\n");
    }

    #[test]
    fn a_second_part_sends_an_early_reader_back_to_the_start() {
        let input = arriving();
        input.begin_part("a.csv").unwrap();
        input.append(b"first").unwrap();
        assert!(!input.begins_as_parts().unwrap());
        input.begin_part("b.csv").unwrap();
        input.append(b"second").unwrap();
        input.end(true);
        assert_eq!(Error::from(io::read_to_string(input.reader()).unwrap_err()).code, Code::Busy);
        let texts: Vec<_> = input.parts().map(text_of).collect();
        assert_eq!(texts, ["first", "second"]);
    }

    fn text_of(part: Result<Listed<Extent>>) -> String {
        io::read_to_string(part.unwrap().content).unwrap()
    }

    #[test]
    fn parts_are_read_as_they_arrive_unless_one_is_out_of_order() {
        let input = arriving();
        let send = |name: &str| {
            input.begin_part(name).unwrap();
            input.append(name.as_bytes()).unwrap();
        };
        let mut early = input.parts();
        for name in ["b", "_SUCCESS", "c", "a"] {
            send(name);
        }
        assert_eq!(text_of(early.next().unwrap()), "b");
        assert_eq!(text_of(early.next().unwrap()), "c");
        input.end(true);
        assert_eq!(early.next().unwrap().err().unwrap().code, Code::Busy);
        assert_eq!(input.parts().map(text_of).collect::<Vec<_>>(), ["a", "b", "c"]);
    }
}
