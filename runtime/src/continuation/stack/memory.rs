//! The system calls behind stacks.

use std::{
    io, ptr,
    sync::{
        LazyLock, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use libc::{c_int, c_void};

use super::lock;

pub static PAGE: LazyLock<usize> = LazyLock::new(|| {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
});

/// How many bytes of address space one page table covers.
pub fn page_table_span() -> usize {
    *PAGE * (*PAGE / size_of::<u64>())
}

fn at(address: usize) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address)
}

/// Reserves address space, which uses no memory until it is touched.
///
/// Under `ulimit -v` or `-d`, stacks leave free at least as much as they hold. Otherwise the
/// allocator would be the next to be refused, and it aborts.
pub fn reserve(length: usize) -> io::Result<usize> {
    const REFUSAL: &str = "no address space is left for another stack";
    static RESERVED: Mutex<usize> = Mutex::new(0);
    let mut reserved = lock(&RESERVED);
    if space_left().is_some_and(|left| left < *reserved + 2 * length) {
        let reason = format!("{REFUSAL}: the rest of the process's limit is kept for its heap");
        return Err(io::Error::new(io::ErrorKind::OutOfMemory, reason));
    }
    // SAFETY: a new mapping, at an address of the system's choice, disturbs nothing.
    let start = unsafe { map(0, length, 0) }.ok_or_else(|| refused(REFUSAL))?;
    *reserved += length;
    Ok(start)
}

/// How many more bytes the process may map, if it has a limit and the system tells its size.
fn space_left() -> Option<usize> {
    let limits = [
        (libc::RLIMIT_AS, Usage::Mapped),
        (libc::RLIMIT_DATA, Usage::Data),
    ];
    let left = limits.into_iter().filter_map(|(resource, counted)| {
        let mut limit = libc::rlimit {
            rlim_cur: libc::RLIM_INFINITY,
            rlim_max: 0,
        };
        // SAFETY: the call writes one `rlimit`.
        unsafe { libc::getrlimit(resource, &raw mut limit) };
        let limit = (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)?;
        Some(limit.saturating_sub(usage(counted)?))
    });
    left.min()
}

/// The columns of Linux's `/proc/self/statm`.
#[derive(Clone, Copy)]
pub enum Usage {
    Mapped = 0,
    Resident = 1,
    Data = 5,
}

/// How many bytes of that kind the process has. Only Linux tells.
pub fn usage(kind: Usage) -> Option<usize> {
    let pages = std::fs::read_to_string("/proc/self/statm").ok()?;
    let pages: usize = pages.split(' ').nth(kind as usize)?.parse().ok()?;
    Some(pages * *PAGE)
}

/// Maps reserved space afresh, which frees its pages and page tables, and drops its guards. On a
/// failure they may stay.
///
/// # Safety
///
/// The space came from [`reserve`], and nothing needs its contents or its guards.
pub unsafe fn renew(start: usize, length: usize) {
    // SAFETY: the caller gives up all that is there.
    if unsafe { map(start, length, libc::MAP_FIXED) }.is_none() {
        // SAFETY: the same.
        unsafe { libc::madvise(at(start), length, libc::MADV_DONTNEED) };
    }
}

/// # Safety
///
/// With `MAP_FIXED`, nothing needs what is mapped at `start`.
unsafe fn map(start: usize, length: usize, placement: c_int) -> Option<usize> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE | placement;
    // SAFETY: the caller answers for what this replaces.
    let start = unsafe { libc::mmap(at(start), length, access, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        return None;
    }
    #[cfg(target_os = "linux")]
    // SAFETY: the mapping is ours. With huge pages, touching one stack would fill its neighbours.
    unsafe {
        libc::madvise(start, length, libc::MADV_NOHUGEPAGE)
    };
    Some(start.expose_provenance())
}

/// Gives back the pages of neighbouring ranges of `range_size`. Guards stay, and on a failure so
/// do the pages.
///
/// # Safety
///
/// The ranges came from [`reserve`], and nothing needs their contents.
pub unsafe fn release(start: usize, length: usize, range_size: usize) {
    // SAFETY: the caller gives up the contents.
    unsafe {
        match cfg!(target_os = "linux") {
            true => _ = libc::madvise(at(start), length, libc::MADV_DONTNEED),
            false => release_by_mapping(start, length, range_size),
        }
    }
}

/// On macOS and the BSDs `MADV_DONTNEED` is only a hint, so all but the guards is mapped afresh.
///
/// # Safety
///
/// As for [`release`].
unsafe fn release_by_mapping(start: usize, length: usize, range_size: usize) {
    for range in (start..start + length).step_by(range_size) {
        // SAFETY: the caller gives up the contents, and this skips the guard.
        unsafe { renew(range + *PAGE, range_size - *PAGE) };
    }
}

/// How many times the process has touched a page that it did not have.
pub fn page_faults() -> usize {
    // SAFETY: all zeros is an `rusage`, and the call writes no more than that.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage.ru_minflt as usize
    }
}

/// What makes a page fault.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    /// A mark in the page table (Linux 6.13 and later), of which there can be any number.
    #[cfg(target_os = "linux")]
    Marker,
    /// A mapping of its own, of which there can be only so many.
    Mapping,
}

/// Makes the page at `start` fault when touched.
///
/// # Safety
///
/// The page came from [`reserve`], and nothing uses it.
pub unsafe fn guard(start: usize) -> io::Result<Guard> {
    #[cfg(target_os = "linux")]
    {
        const MADV_GUARD_INSTALL: c_int = 102;
        // An emulator such as qemu accepts any advice and does nothing, which would leave no guard.
        static HEEDS_ADVICE: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        // SAFETY: the page is unused.
        let accepts = |advice| unsafe { libc::madvise(at(start), *PAGE, advice) } == 0;
        if *HEEDS_ADVICE.get_or_init(|| !accepts(c_int::MAX)) && accepts(MADV_GUARD_INSTALL) {
            return Ok(Guard::Marker);
        }
    }
    static MAPPED: AtomicUsize = AtomicUsize::new(0);
    let most = *MOST_MAPPED_GUARDS;
    let one_more = |count| (count < most).then_some(count + 1);
    if MAPPED.fetch_update(Relaxed, Relaxed, one_more).is_err() {
        let reason = format!(
            "the system allows guard pages for only {most} stacks \
             (raise vm.max_map_count, or use Linux 6.13 or later)"
        );
        return Err(io::Error::new(io::ErrorKind::OutOfMemory, reason));
    }
    // SAFETY: the page is unused.
    if unsafe { libc::mprotect(at(start), *PAGE, libc::PROT_NONE) } != 0 {
        MAPPED.fetch_sub(1, Relaxed);
        return Err(refused("the system allows no more guard pages"));
    }
    Ok(Guard::Mapping)
}

/// Each such guard costs two mappings. A sixteenth of Linux's limit is left to the rest of the
/// process, whose allocator would otherwise be the next to fail, and abort.
static MOST_MAPPED_GUARDS: LazyLock<usize> = LazyLock::new(|| {
    let limit = std::fs::read_to_string("/proc/sys/vm/max_map_count").ok();
    let limit = limit.and_then(|text| text.trim().parse::<usize>().ok());
    limit.map_or(usize::MAX, |limit| (limit - limit / 16) / 2)
});

fn refused(what: &str) -> io::Error {
    let cause = io::Error::last_os_error();
    io::Error::new(cause.kind(), format!("{what}: {cause}"))
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use super::*;

    fn is_resident(page: usize) -> bool {
        let mut flags = 0_u8;
        // SAFETY: it writes one byte for the one page.
        let status = unsafe { libc::mincore(at(page), 1, (&raw mut flags).cast()) };
        assert_eq!(status, 0);
        flags & 1 != 0
    }

    fn is_readable(page: usize) -> bool {
        let (_reader, writer) = io::pipe().unwrap();
        // SAFETY: the system reads the byte, and gives an error where we would fault.
        unsafe { libc::write(writer.as_raw_fd(), at(page), 1) == 1 }
    }

    #[test]
    fn both_ways_to_release_free_the_pages_and_keep_the_guards() {
        let size = 16 * *PAGE;
        for release in [release, release_by_mapping] {
            let start = reserve(2 * size).unwrap();
            let guards = [start, start + size];
            let tops = guards.map(|guard| guard + size - *PAGE);
            // SAFETY: the space is ours, and no guard is written to.
            unsafe {
                assert!(guards.iter().all(|&page| guard(page).is_ok()));
                tops.iter()
                    .for_each(|&top| at(top).cast::<u8>().write_volatile(1));
                assert_eq!(tops.map(is_resident), [true; 2]);
                release(start, 2 * size, size);
            }
            assert_eq!(tops.map(is_resident), [false; 2]);
            assert_eq!(guards.map(is_readable), [false; 2]);
            assert_eq!(tops.map(is_readable), [true; 2]);
        }
    }
}
