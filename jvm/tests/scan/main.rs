//! Scans of compiled fixtures. `./build` makes the jars from `java/`.

mod archives;
mod damage;
mod debian;
mod programs;
mod service;

use std::{
    io::{Read, Write},
    path::{Path, PathBuf},
};

use pinproof_core::Profile;
use pinproof_jvm::{
    hazard::{Outcome, Survey},
    scan::{InputError, Scan},
};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/scan")
        .join(name)
}

fn scan(application: &[PathBuf], libraries: &[PathBuf]) -> Scan {
    Scan {
        application: application.into(),
        libraries: libraries.into(),
        profiles: vec![Profile::Jdk21, Profile::Jdk25],
        ..Scan::default()
    }
}

fn scan_bytes(name: &str, bytes: &[u8]) -> Result<Survey, InputError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    scan(&[path], &[]).run()
}

/// Each site as `VERDICT CLASS.METHOD`, in the order of the report.
fn listed(outcome: &Outcome) -> Vec<String> {
    let sites = outcome.findings.iter().flat_map(|finding| {
        finding
            .sites
            .iter()
            .map(move |it| (finding.verdict.name(), it))
    });
    sites
        .map(|(verdict, it)| format!("{verdict} {}.{}", it.class, it.method))
        .collect()
}

type Files = Vec<(String, Vec<u8>)>;

/// The class files of a fixture, with `prefix` before their names.
fn classes(jar: &str, prefix: &str) -> Files {
    let zip = rawzip::ZipArchive::from_slice(std::fs::read(fixture(jar)).unwrap()).unwrap();
    let unpack = |header: rawzip::ZipFileHeaderRecord<'_>| {
        let name = str::from_utf8(header.file_path().as_ref())
            .unwrap()
            .to_owned();
        let mut bytes = Vec::new();
        let data = zip.get_entry(header.wayfinder()).unwrap().data();
        name.ends_with(".class").then(|| {
            flate2::bufread::DeflateDecoder::new(data)
                .read_to_end(&mut bytes)
                .unwrap();
            (format!("{prefix}{name}"), bytes)
        })
    };
    zip.entries()
        .map(Result::unwrap)
        .filter_map(unpack)
        .collect()
}

fn zip(files: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut zip = rawzip::ZipArchiveWriter::new(Vec::new());
    for (name, bytes) in files {
        let (mut entry, config) = zip.new_file(name.as_str()).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(bytes).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    zip.finish().unwrap()
}

/// Replaces each `old` with a `new` that is as long.
fn overwrite(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    let places = Vec::from_iter(memchr::memmem::find_iter(bytes, old));
    assert!(!places.is_empty());
    places
        .into_iter()
        .for_each(|at| bytes[at..at + old.len()].copy_from_slice(new));
}
