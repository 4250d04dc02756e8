//! Sends a temporary file as the body of an answer.

use std::fs::File;
use std::io::Read;

use axum::body::Body;
use futures_util::stream;

use crate::base::Result;
use crate::service::{Admission, Temporary};

const PIECE_BYTES: usize = 256 << 10;

/// The file is sent from its current position.
pub fn file_body(admission: &'static Admission, file: File) -> Body {
    let next_piece = move |file: Temporary<File>| admission.on_disk_thread(move || read_piece(file));
    Body::from_stream(stream::try_unfold(Temporary::new(admission, file), next_piece))
}

/// `None` at the end of the file.
fn read_piece(file: Temporary<File>) -> Result<Option<(Vec<u8>, Temporary<File>)>> {
    let mut piece = Vec::with_capacity(PIECE_BYTES);
    (&*file).take(PIECE_BYTES as u64).read_to_end(&mut piece)?;
    Ok((!piece.is_empty()).then_some((piece, file)))
}
