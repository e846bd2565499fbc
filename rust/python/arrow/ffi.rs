//! The structs of the Arrow [C data] and [C stream] interfaces. Dropping one releases it.
//!
//! [C data]: https://arrow.apache.org/docs/format/CDataInterface.html
//! [C stream]: https://arrow.apache.org/docs/format/CStreamInterface.html

use std::ffi::{c_char, c_int, c_void};

use arrow_schema::ffi::FFI_ArrowSchema;

/// The default value is a released array.
#[repr(C)]
#[derive(Default)]
pub struct ArrowArray {
    pub length: i64,
    /// -1 if the producer has not counted the nulls.
    pub null_count: i64,
    pub offset: i64,
    pub n_buffers: i64,
    pub n_children: i64,
    pub buffers: *mut *const c_void,
    pub children: *mut *mut Self,
    pub dictionary: *mut Self,
    pub release: Option<unsafe extern "C" fn(*mut Self)>,
    pub private_data: *mut c_void,
}

// SAFETY: the interface makes the buffers immutable, and lets a consumer move the struct and
// release it on any thread.
unsafe impl Send for ArrowArray {}
// SAFETY: a shared reference only reads.
unsafe impl Sync for ArrowArray {}

impl Drop for ArrowArray {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the array is not yet released, and this is its only owner.
            unsafe { release(self) };
        }
    }
}

/// The default value is a released stream.
#[repr(C)]
#[derive(Default)]
pub struct ArrowArrayStream {
    pub get_schema: Option<unsafe extern "C" fn(*mut Self, *mut FFI_ArrowSchema) -> c_int>,
    pub get_next: Option<unsafe extern "C" fn(*mut Self, *mut ArrowArray) -> c_int>,
    pub get_last_error: Option<unsafe extern "C" fn(*mut Self) -> *const c_char>,
    pub release: Option<unsafe extern "C" fn(*mut Self)>,
    pub private_data: *mut c_void,
}

// SAFETY: the interface lets any thread call a stream, if calls do not overlap.
unsafe impl Send for ArrowArrayStream {}
// SAFETY: every callback needs an exclusive reference.
unsafe impl Sync for ArrowArrayStream {}

impl Drop for ArrowArrayStream {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the stream is not yet released, and this is its only owner.
            unsafe { release(self) };
        }
    }
}
