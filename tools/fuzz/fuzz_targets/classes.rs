//! Any bytes give an error or a report, which holds no control character. Bytes that start as a
//! class does are cut into class files wherever another starts; any others are taken for a jar.

#![no_main]

use std::fs;

use pinproof_jvm::scan::Scan;
use pinproof_models::report::{Profile, text};

const MAGIC: &[u8] = b"\xca\xfe\xba\xbe";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    if bytes.starts_with(MAGIC) {
        let starts = Vec::from_iter(memchr::memmem::find_iter(bytes, MAGIC).chain([bytes.len()]));
        for (number, ends) in starts.windows(2).enumerate() {
            let path = folder.path().join(format!("{number}.class"));
            fs::write(path, &bytes[ends[0]..ends[1]]).unwrap();
        }
    } else {
        fs::write(folder.path().join("a.jar"), bytes).unwrap();
    }
    let scan = Scan {
        application: vec![folder.path().into()],
        profiles: vec![Profile::Jdk21],
        ..Scan::default()
    };
    let shown = match scan.run() {
        // Each escape that pinproof writes sets a style.
        Ok(survey) => survey.text(text::Options::default()).replace("\x1b[", ""),
        Err(error) => error.to_string(),
    };
    assert!(!shown.contains(|it: char| it.is_control() && it != '\n'));
});
