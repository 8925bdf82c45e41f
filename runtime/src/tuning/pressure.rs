//! Whether memory is short enough to be worth a page fault for each thread that wakes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::continuation::stack::memory::{self, Usage};

/// The process may use so much of the machine's memory, or of its container's, without freezing.
const SHARE: usize = 16;
const MOST: usize = 2 << 30;
/// Memory is also short once less than so much of the machine's is available.
const RESERVE: usize = 8;

/// In bytes.
struct Memory {
    resident: usize,
    limit: usize,
    total: usize,
    available: usize,
}

impl Memory {
    fn now() -> Option<Self> {
        let machine = fs::read_to_string("/proc/meminfo").ok()?;
        let field = |name| {
            let kib = machine.lines().find_map(|line| line.strip_prefix(name))?;
            Some(kib.trim_end_matches("kB").trim().parse::<usize>().ok()? << 10)
        };
        let total = field("MemTotal:")?;
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let limits = limit_files(&groups)
            .filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok());
        Some(Self {
            resident: memory::usage(Usage::Resident)?,
            limit: limits.fold(total, usize::min),
            total,
            available: field("MemAvailable:")?,
        })
    }

    fn is_short(&self) -> bool {
        self.resident > MOST.min(self.limit / SHARE) || self.available < self.total / RESERVE
    }
}

/// Where the limits of the process's control group, and of those above it, would be.
fn limit_files(groups: &str) -> impl Iterator<Item = PathBuf> {
    let own = groups.lines().find_map(|line| line.strip_prefix("0::/"));
    let folders = Path::new(own.unwrap_or_default()).ancestors();
    let version_2 = folders.map(|folder| folder.join("memory.max"));
    let version_1 = PathBuf::from("memory/memory.limit_in_bytes");
    version_2
        .chain([version_1])
        .map(|file| Path::new("/sys/fs/cgroup").join(file))
}

/// Where the system does not tell, it is.
pub fn memory_is_short() -> bool {
    Memory::now().is_none_or(|memory| memory.is_short())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_short_by_the_process_its_container_or_the_machine() {
        let is_short = |mib: [usize; 4]| {
            let [resident, limit, total, available] = mib.map(|it| it << 20);
            Memory {
                resident,
                limit,
                total,
                available,
            }
            .is_short()
        };
        assert!(!is_short([500, 16_000, 16_000, 8000]));
        assert!(is_short([1100, 16_000, 16_000, 8000]));
        assert!(is_short([500, 4000, 16_000, 8000]));
        assert!(is_short([500, 16_000, 16_000, 1000]));
        assert!(is_short([3000, 512_000, 512_000, 400_000]));
    }

    #[test]
    fn a_limit_may_be_on_any_group_above_the_process() {
        let files = Vec::from_iter(limit_files("1:cpu:/x\n0::/a/b\n"));
        let expected = [
            "a/b/memory.max",
            "a/memory.max",
            "memory.max",
            "memory/memory.limit_in_bytes",
        ];
        assert_eq!(
            files,
            expected.map(|it| Path::new("/sys/fs/cgroup").join(it))
        );
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn linux_tells() {
        let memory = Memory::now().unwrap();
        assert!(0 < memory.resident && memory.resident <= memory.limit);
    }
}
