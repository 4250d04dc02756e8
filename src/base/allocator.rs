//! What the server and its memory budget ask of the allocator.

use std::sync::Mutex;

use libmimalloc_sys::{mi_collect, mi_option_get, mi_option_set, mi_option_t};

/// The milliseconds for which the allocator keeps freed memory. The bindings have no name for this option.
const PURGE_DELAY: mi_option_t = 15;

/// While memory is returned at once, the delay to go back to. Nobody waits for this lock, since collecting takes a
/// while and the next reservation asks again.
static USUAL_DELAY: Mutex<Option<std::ffi::c_long>> = Mutex::new(None);

/// Hands back to the system what has been freed so far. An idle process would otherwise keep it.
pub fn collect() {
    #[allow(unsafe_code)]
    // SAFETY: collecting touches only freed memory.
    unsafe {
        mi_collect(true);
    }
}

/// Hands freed memory back to the system, now and whenever more is freed.
pub fn return_freed_memory() {
    let Ok(mut usual_delay) = USUAL_DELAY.try_lock() else { return };
    if usual_delay.is_none() {
        // Without a delay it would not collect, so that comes first.
        collect();
        #[allow(unsafe_code)]
        // SAFETY: the option is one word, which is written under the lock and which the allocator reads anew each time.
        unsafe {
            *usual_delay = Some(mi_option_get(PURGE_DELAY));
            mi_option_set(PURGE_DELAY, 0);
        }
    }
}

/// Lets the allocator keep freed memory for a second again, to use it anew. That makes fits a tenth faster.
pub fn keep_freed_memory() {
    let Ok(mut usual_delay) = USUAL_DELAY.try_lock() else { return };
    if let Some(delay) = usual_delay.take() {
        #[allow(unsafe_code)]
        // SAFETY: as above.
        unsafe {
            mi_option_set(PURGE_DELAY, delay);
        }
    }
}
