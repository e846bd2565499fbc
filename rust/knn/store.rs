//! An array that is either in memory or part of a mapped file.

use std::collections::TryReserveError;
use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::Mmap;

pub struct Store<T> {
    owned: Vec<T>,
    mapped: Option<(Arc<Mmap>, Range<usize>)>,
}

impl<T: Pod> Store<T> {
    pub fn from_map(map: &Arc<Mmap>, byte_range: Range<usize>) -> Self {
        Self {
            owned: Vec::new(),
            mapped: Some((Arc::clone(map), byte_range)),
        }
    }

    /// Copies mapped items to memory, reserves `capacity` items, and returns the vector.
    pub fn reserve_owned(&mut self, capacity: usize) -> Result<&mut Vec<T>, TryReserveError> {
        if capacity > self.owned.capacity() {
            self.owned.try_reserve(capacity - self.owned.len())?;
            #[cfg(target_os = "linux")]
            advise_huge_pages(&mut self.owned);
        }
        if let Some((map, byte_range)) = self.mapped.take() {
            (self.owned).extend_from_slice(bytemuck::cast_slice(&map[byte_range]));
        }
        Ok(&mut self.owned)
    }
}

/// With 4 KB pages, building a large index spends about half its time in page faults.
#[cfg(target_os = "linux")]
fn advise_huge_pages<T>(items: &mut Vec<T>) {
    use rustix::mm::{Advice, madvise};

    let byte_count = items.capacity() * size_of::<T>();
    if byte_count >= 4 << 20 {
        // Advice for only part of a mapping splits it, and then `realloc` has to copy.
        let page_offset = items.as_ptr().addr() % rustix::param::page_size();
        let start = items.as_mut_ptr().wrapping_byte_sub(page_offset).cast();
        // SAFETY: the pages are mapped, and this advice changes no byte. A failure costs only time.
        _ = unsafe { madvise(start, page_offset + byte_count, Advice::LinuxHugepage) };
    }
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self {
            owned: Vec::new(),
            mapped: None,
        }
    }
}

impl<T: Pod> Deref for Store<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.mapped {
            Some((map, byte_range)) => bytemuck::cast_slice(&map[byte_range.clone()]),
            None => &self.owned,
        }
    }
}
