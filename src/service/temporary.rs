//! A request's temporary file. Freeing a large one takes milliseconds, which no thread that scores should spend.

use std::ops::Deref;

use super::Admission;

/// Holds a file, and closes it on a disk thread.
pub struct Temporary<F: Send + 'static> {
    admission: &'static Admission,
    /// `None` only while this is dropped.
    file: Option<F>,
}

impl<F: Send> Temporary<F> {
    pub fn new(admission: &'static Admission, file: F) -> Self {
        Self { admission, file: Some(file) }
    }
}

impl<F: Send> Deref for Temporary<F> {
    type Target = F;

    fn deref(&self) -> &F {
        self.file.as_ref().expect("the file is there until it is dropped")
    }
}

impl<F: Send> Drop for Temporary<F> {
    fn drop(&mut self) {
        let file = self.file.take();
        let close = move || {
            drop(file);
            Ok(())
        };
        drop(self.admission.on_disk_thread(close));
    }
}
