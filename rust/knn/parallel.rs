//! Scoped threads. None outlives a call, so a later `fork` is safe.

use std::thread;

/// Reading this many bytes takes longer than starting a thread.
const MIN_BYTES_PER_THREAD: usize = 2 << 20;

pub fn limit_thread_count(thread_count: usize, byte_count: usize) -> usize {
    thread_count.min(byte_count / MIN_BYTES_PER_THREAD).max(1)
}

/// Runs the first job on this thread and each other on a new one.
pub fn run_in_parallel<J: Send, T: Send>(
    mut jobs: impl Iterator<Item = J>,
    run_job: impl Fn(J) -> T + Sync,
) -> Vec<T> {
    thread::scope(|scope| {
        let first = jobs.next();
        let handles: Vec<_> = jobs.map(|job| scope.spawn(|| run_job(job))).collect();
        let joined = (handles.into_iter())
            .map(|handle| (handle.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        first.map(&run_job).into_iter().chain(joined).collect()
    })
}
