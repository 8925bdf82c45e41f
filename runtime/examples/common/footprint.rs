//! How much memory this process uses.

/// Its resident pages and its page tables, in bytes. Only Linux tells.
pub fn footprint() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = |field: &str| {
        let value = status.lines().find_map(|line| line.strip_prefix(field))?;
        value.trim_end_matches("kB").trim().parse::<u64>().ok()
    };
    Some((kib("VmRSS:")? + kib("VmPTE:")?) << 10)
}
