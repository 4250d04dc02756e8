//! Unwraps a file's compression, and hands it to the reader of its format.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;

use super::damage::damaged;
use super::extent::Extent;
use super::format::{self, Format};
use super::text::Text;
use super::{Context, InputFile, Pass, archive, delimited, json, packages, parquet, workbook};
use crate::base::{Result, fail, limits};

/// Read from a file at a time.
const STEP: usize = 128 << 10;

/// Where a file's bytes come from.
pub enum Origin<'a> {
    Upload(&'a InputFile),
    Stored(Extent),
    /// The output of a decompressor, which can be read only once, and in order.
    Stream(&'a mut (dyn Read + Send)),
}

pub fn read(mut origin: Origin, context: Context, pass: Pass) -> Result<()> {
    let mut head = Vec::new();
    match &mut origin {
        Origin::Upload(input) => input.reader().take(format::HEAD_BYTES).read_to_end(&mut head)?,
        Origin::Stored(extent) => extent.slice(0, format::HEAD_BYTES).read_to_end(&mut head)?,
        Origin::Stream(stream) => stream.take(format::HEAD_BYTES).read_to_end(&mut head)?,
    };
    // Spark writes an empty file for a partition without rows.
    if head.is_empty() && context.is_part {
        return Ok(());
    }
    let format = format::detect(&head)?;
    if format == Format::Text && context.options.encoding.is_none() {
        format::require_text(&head)?;
    }
    let file = OpenFile { origin, head };
    match format {
        Format::Text => read_text(file.into_stream(), context, pass),
        Format::Gzip => read_expanded(MultiGzDecoder::new(file.into_stream()), "gzip", context, pass),
        Format::Zstd => read_zstd(file, context, pass),
        Format::Zip => archive::read(file.into_extent(context)?, context, pass),
        Format::CompoundFile => workbook::read_xls(file.into_extent(context)?, context, pass),
        Format::Parquet => parquet::read(file.into_extent(context)?, context, pass),
        Format::Sas => packages::sas::read(file.into_stream(), context, pass),
        Format::Arrow => parquet::read_arrow(file.into_extent(context)?, context, pass),
        Format::Spss => packages::spss::read(file.into_extent(context)?, context, pass),
        Format::Stata => packages::stata::read(file.into_extent(context)?, context, pass),
    }
}

struct OpenFile<'a> {
    origin: Origin<'a>,
    /// The first bytes, which a stream will not give again.
    head: Vec<u8>,
}

impl<'a> OpenFile<'a> {
    fn into_stream(self) -> Box<dyn BufRead + Send + 'a> {
        let bytes: Box<dyn Read + Send> = match self.origin {
            Origin::Upload(input) => Box::new(input.reader()),
            Origin::Stored(extent) => Box::new(extent),
            Origin::Stream(rest) => Box::new(Cursor::new(self.head).chain(rest)),
        };
        Box::new(BufReader::with_capacity(STEP, bytes))
    }

    /// For formats that are not read in order. A stream is unpacked to disk first.
    fn into_extent(self, context: Context) -> Result<Extent> {
        match self.origin {
            Origin::Upload(input) => input.extent(),
            Origin::Stored(extent) => Ok(extent),
            Origin::Stream(_) => {
                let mut unpacked = tempfile::tempfile_in(context.scratch_dir)?;
                io::copy(&mut self.into_stream(), &mut unpacked)?;
                Ok(Extent::whole(Arc::new(unpacked))?)
            }
        }
    }
}

fn read_text<'a>(bytes: Box<dyn BufRead + Send + 'a>, context: Context<'a>, pass: Pass) -> Result<()> {
    let mut text = Text::open(bytes, context)?;
    if json::begins(text.fill(4096)?) { json::read(text, context, pass) } else { delimited::read(text, context, pass) }
}

/// The decoder holds a window of earlier output, whose size the compressor chose.
fn read_zstd(file: OpenFile, context: Context, pass: Pass) -> Result<()> {
    const USUAL_WINDOW_LOG: u32 = 23;
    let window_log = zstd_window_log(&file.head).unwrap_or(0).clamp(USUAL_WINDOW_LOG, 31);
    let _window = context.allowance.hold(1 << window_log)?;
    let mut decoder = zstd::Decoder::with_buffer(file.into_stream())?;
    decoder.window_log_max(window_log)?;
    read_expanded(decoder, "zstd", context, pass)
}

/// The base-2 logarithm of the first frame's window, rounded up (RFC 8878, section 3.1.1.1).
fn zstd_window_log(head: &[u8]) -> Option<u32> {
    let [0x28, _, _, _, flags, window, ..] = *head else { return None };
    let is_single_segment = flags & 0x20 != 0;
    if is_single_segment {
        let content_bytes = zstd::zstd_safe::get_frame_content_size(head).ok()??;
        return Some(content_bytes.checked_next_power_of_two()?.ilog2());
    }
    Some(10 + u32::from(window >> 3) + u32::from(window & 7 != 0))
}

/// Reads the file that a decompressor gives. `codec` names it in errors.
pub fn read_expanded(decoder: impl Read + Send, codec: &'static str, context: Context, pass: Pass) -> Result<()> {
    if context.wrappings == limits::WRAPPINGS {
        fail!(TooLarge, "the file is compressed more than {} times over; unpack it", limits::WRAPPINGS);
    }
    let mut expanded = Expanded { decoder, codec, context };
    read(Origin::Stream(&mut expanded), Context { wrappings: context.wrappings + 1, ..context }, pass)
}

/// Counts a decompressor's output against the limit, and words its errors.
pub struct Expanded<'a, R> {
    pub decoder: R,
    pub codec: &'static str,
    pub context: Context<'a>,
}

impl<R: Read> Read for Expanded<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(out).map_err(|error| io::Error::other(damaged(self.codec, error)))?;
        self.context.count_expanded(count as u64).map_err(io::Error::other)?;
        Ok(count)
    }
}
