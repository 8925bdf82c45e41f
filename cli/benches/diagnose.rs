//! Times `pinproof diagnose` on large dumps, and takes its peak memory.
//!
//! `cargo bench -p pinproof --bench diagnose [-- THREADS...]` prints a Markdown table. Each dump is
//! a real one with one thread repeated under new ids and names. The largest takes 2.7 GB of disk.

mod measure;

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
    process::Command,
};

use measure::measure;

const SIZES: [usize; 2] = [200_000, 2_000_000];
const RUNS: usize = 3;

/// A dump, the id and the name of the thread to repeat, and what that thread is.
const CASES: [(&str, &str, &str, &str); 6] = [
    ("healthy-21.json", "18", "worker-0", "parked"),
    ("healthy-21.plain.txt", "18", "worker-0", "parked"),
    ("tracer-21.json", "27", "request-4", "yet to run"),
    (
        "monitor-cycle-25.json",
        "22",
        "transfer-0",
        "holding and wanting a monitor",
    ),
    (
        "monitor-cycle-25.plain.txt",
        "22",
        "transfer-0",
        "holding and wanting a monitor",
    ),
    ("class-init-25.plain.txt", "28", "request-2", "yet to run"),
];

fn main() -> io::Result<()> {
    let asked: Vec<usize> = std::env::args().filter_map(|it| it.parse().ok()).collect();
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("large-dump");
    println!(
        "| Dump | Its threads are | Threads | File, MB | Seconds | CPU seconds | Peak memory, MB |"
    );
    println!("| --- | --- | ---: | ---: | ---: | ---: | ---: |");
    for (file, id, name, what) in CASES {
        for &threads in if asked.is_empty() { &SIZES } else { &asked[..] } {
            enlarge(file, id, name, threads, &path)?;
            let mut command = Command::new(env!("CARGO_BIN_EXE_pinproof"));
            command.arg("diagnose").arg(&path);
            let mut runs = (0..RUNS)
                .map(|_| measure(&mut command, &[0, 1]))
                .collect::<io::Result<Vec<_>>>()?;
            runs.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (seconds, cpu, memory) = runs[RUNS / 2];
            let size = fs::metadata(&path)?.len() as f64 / 1e6;
            println!(
                "| `{file}` | {what} | {threads} | {size:.0} | {seconds:.2} | {cpu:.2} | {memory:.1} |"
            );
        }
    }
    fs::remove_file(path)
}

fn enlarge(file: &str, id: &str, name: &str, copies: usize, path: &Path) -> io::Result<()> {
    let text = fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/dumps")
            .join(file),
    )?;
    let is_json = file.ends_with(".json");
    let tag = |id: &str| {
        if is_json {
            format!("\"tid\": \"{id}\"")
        } else {
            format!("#{id} ")
        }
    };
    // From one thread's id to the next one's is one thread's worth of text.
    let start = text.find(&tag(id)).expect("the thread is in the dump");
    let length = text[start + 1..]
        .find(if is_json { "\"tid\"" } else { "\n#" })
        .expect("it is not the last");
    let thread = &text[start..start + length + if is_json { 1 } else { 2 }];

    let mut out = BufWriter::new(File::create(path)?);
    out.write_all(&text.as_bytes()[..start])?;
    for number in 1000..1000 + copies {
        let copy = thread
            .replace(&tag(id), &tag(&number.to_string()))
            .replace(name, &format!("request-{number}"));
        // Each holds a monitor of its own, so the ring stays as it is.
        out.write_all(
            copy.replace("@4e9b8240", &format!("@{number:x}"))
                .as_bytes(),
        )?;
    }
    out.write_all(&text.as_bytes()[start..])?;
    out.flush()
}
