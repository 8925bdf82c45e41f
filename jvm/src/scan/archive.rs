//! Finds the class files in folders, jars, wars and the archives nested in them.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    error::Error,
    fmt, fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use flate2::bufread::DeflateDecoder;
use itertools::Itertools;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};
use rustc_hash::FxHashSet;
use walkdir::WalkDir;

const MIB: u64 = 1 << 20;
const MAX_CLASS: u64 = 16 * MIB;
const MAX_ARCHIVE: u64 = 2048 * MIB;
/// For the classes and archives inside one file, at every depth together.
const MAX_UNPACKED: u64 = 4096 * MIB;
/// A jar in a war in an ear is three deep.
const MAX_DEPTH: usize = 4;

/// Whose code a class is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Application,
    Library,
}

/// An input that cannot be scanned.
#[derive(Debug)]
pub struct InputError {
    place: String,
    cause: String,
}

impl InputError {
    pub(super) fn new(place: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self {
            place: place.to_string(),
            cause: cause.to_string(),
        }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |c: char| if c.is_control() { '\u{fffd}' } else { c };
        let text = format!("{}: {}", self.place, self.cause);
        f.write_str(&text.chars().map(plain).collect::<String>())
    }
}

impl Error for InputError {}

/// A class file, as it was found.
pub(super) struct Found {
    /// The folder or archive that holds it.
    pub origin: String,
    /// Its whole path.
    pub place: String,
    pub role: Role,
    pub bytes: Vec<u8>,
}

/// What reading found besides classes.
#[derive(Debug, Default)]
pub(super) struct Inventory {
    /// Each damaged class or archive, with its cause.
    pub skipped: Vec<InputError>,
    /// The releases for which some multi-release jar has classes.
    pub releases: BTreeSet<u32>,
}

impl Inventory {
    /// The error for inputs that gave no class.
    pub fn nothing_in(&self, paths: &[PathBuf]) -> InputError {
        let damage = self
            .skipped
            .first()
            .map(|it| format!(" that can be read ({it})"));
        let place = paths.iter().map(|it| it.display()).join(" ");
        InputError::new(
            place,
            format!("there is no class file{}", damage.unwrap_or_default()),
        )
    }
}

type Visit<'a> = dyn FnMut(Found) + 'a;

/// Hands each class file to a visitor, in the order of a class path.
pub(super) struct Reader<'a> {
    release: u32,
    /// Classes of the other role are passed over, so that the application's can all come first.
    wanted: Role,
    visit: &'a mut Visit<'a>,
    seen: FxHashSet<PathBuf>,
    unpacked: u64,
    inventory: Inventory,
}

impl<'a> Reader<'a> {
    /// Reads multi-release jars as the JDK numbered `release` does.
    pub fn new(release: u32, visit: &'a mut Visit<'a>) -> Self {
        let (seen, inventory) = Default::default();
        Self {
            release,
            wanted: Role::Application,
            visit,
            seen,
            unpacked: 0,
            inventory,
        }
    }

    pub fn read(
        mut self,
        application: &[PathBuf],
        libraries: &[PathBuf],
    ) -> Result<Inventory, InputError> {
        for wanted in [Role::Application, Role::Library] {
            self.wanted = wanted;
            self.seen.clear();
            application
                .iter()
                .try_for_each(|it| self.path(it, Role::Application))?;
        }
        libraries
            .iter()
            .try_for_each(|it| self.path(it, Role::Library))?;
        Ok(self.inventory)
    }

    fn path(&mut self, root: &Path, role: Role) -> Result<(), InputError> {
        let origin = root.display().to_string();
        for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let (place, named) =
                        (error.path().unwrap_or(root).to_owned(), error.depth() == 0);
                    let cause = error
                        .into_io_error()
                        .unwrap_or(io::Error::other("it is a loop of links"));
                    if named {
                        return Err(InputError::new(place.display(), cause));
                    }
                    self.skip(role, place.display(), cause);
                    continue;
                }
            };
            let (path, named) = (entry.path(), entry.depth() == 0);
            let name = path.display().to_string();
            let inside = name[origin.len().min(name.len())..].replace('\\', "/");
            let role = role_of(inside.trim_start_matches('/'), role);
            let is_class = name.ends_with(".class");
            let wanted = role == self.wanted || (role == Role::Application && !is_class);
            // A folder is never multi-release to the JVM.
            let listed = is_archive(&name) || (is_class && !inside.contains("META-INF/versions/"));
            if entry.file_type().is_dir() || !wanted || !(named || listed) {
                continue;
            }
            let fail = |cause| InputError::new(&name, cause);
            if !entry.file_type().is_file() {
                return Err(fail(io::Error::other("it is neither a file nor a folder")));
            }
            if !self.seen.insert(path.canonicalize().map_err(fail)?) {
                continue;
            }
            check_size(&name, fs::metadata(path).map_err(fail)?.len())?;
            let bytes = fs::read(path).map_err(fail)?;
            if named && !is_class {
                ZipArchive::from_slice(&bytes)
                    .map_err(|it| InputError::new(&name, not_a_jar(&it)))?;
            }
            if is_class {
                (self.visit)(Found {
                    origin: origin.clone(),
                    place: name,
                    role,
                    bytes,
                });
            } else {
                self.unpacked = 0;
                self.archive(&name, &bytes, role, 1)?;
            }
        }
        Ok(())
    }

    fn archive(
        &mut self,
        origin: &str,
        bytes: &[u8],
        role: Role,
        depth: usize,
    ) -> Result<(), InputError> {
        if depth > MAX_DEPTH {
            return Err(InputError::new(
                origin,
                format!("archives are nested more than {MAX_DEPTH} deep"),
            ));
        }
        let listed =
            ZipArchive::from_slice(bytes).and_then(|zip| Ok((self.list(&zip, role)?, zip)));
        let (entries, zip) = match listed {
            Ok(listed) => listed,
            Err(error) => {
                self.skip(role, origin, not_a_jar(&error));
                return Ok(());
            }
        };
        let place = |entry: &Entry| format!("{origin}!/{}", entry.name);
        for entry in &entries {
            let size = entry
                .at
                .uncompressed_size_hint()
                .max(entry.at.compressed_size_hint());
            check_size(&place(entry), size)?;
            self.unpacked += size;
        }
        if self.unpacked > MAX_UNPACKED {
            let cause = format!(
                "it unpacks to more than the limit of {} MiB",
                MAX_UNPACKED / MIB
            );
            return Err(InputError::new(origin, cause));
        }
        for entry in &entries {
            let (role, place) = (entry.role, place(entry));
            match entry.unpack(&zip) {
                Err(cause) => self.skip(role, place, format!("it cannot be unpacked: {cause}")),
                Ok(bytes) if is_archive(&entry.name) => {
                    self.archive(&place, &bytes, role, depth + 1)?
                }
                Ok(bytes) => (self.visit)(Found {
                    origin: origin.into(),
                    place,
                    role,
                    bytes,
                }),
            }
        }
        Ok(())
    }

    /// The entries to read, each class before those that it hides.
    fn list(
        &mut self,
        zip: &ZipSliceArchive<&[u8]>,
        role: Role,
    ) -> Result<Vec<Entry>, rawzip::Error> {
        let (mut entries, mut multi_release) = (Vec::new(), false);
        for header in zip.entries() {
            let header = header?;
            let name = String::from_utf8_lossy(header.file_path().as_ref()).into_owned();
            let entry = Entry {
                role: role_of(&name, role),
                at: header.wayfinder(),
                stored: header.compression_method() == CompressionMethod::STORE,
                name,
            };
            if entry.name == "META-INF/MANIFEST.MF" {
                multi_release = multi_release || entry.says_multi_release(zip);
            } else if is_archive(&entry.name)
                && (entry.role == Role::Application || self.wanted == Role::Library)
                || entry.name.ends_with(".class") && entry.role == self.wanted
            {
                entries.push(entry);
            }
        }
        entries.retain(|it| !it.name.ends_with("module-info.class"));
        if multi_release {
            self.inventory
                .releases
                .extend(entries.iter().filter_map(Entry::release));
        }
        entries.retain(|it| {
            it.release()
                .is_none_or(|release| multi_release && release <= self.release)
        });
        entries.sort_by_key(|it| (is_archive(&it.name), Reverse(it.release())));
        Ok(entries)
    }

    fn skip(&mut self, role: Role, place: impl fmt::Display, cause: impl fmt::Display) {
        if role == self.wanted {
            self.inventory.skipped.push(InputError::new(place, cause));
        }
    }
}

struct Entry {
    name: String,
    role: Role,
    at: ZipArchiveEntryWayfinder,
    stored: bool,
}

impl Entry {
    fn release(&self) -> Option<u32> {
        self.name
            .strip_prefix("META-INF/versions/")?
            .split_once('/')?
            .0
            .parse()
            .ok()
    }

    fn says_multi_release(&self, zip: &ZipSliceArchive<&[u8]>) -> bool {
        let says = |line: &[u8]| {
            line.trim_ascii()
                .eq_ignore_ascii_case(b"Multi-Release: true")
        };
        self.at.uncompressed_size_hint() <= MAX_CLASS
            && self
                .unpack(zip)
                .is_ok_and(|it| it.split(|it| b"\r\n".contains(it)).any(says))
    }

    /// Unpacks no more than the size that the archive declares.
    fn unpack(&self, zip: &ZipSliceArchive<&[u8]>) -> io::Result<Vec<u8>> {
        let entry = zip.get_entry(self.at).map_err(io::Error::other)?;
        let size = self.at.uncompressed_size_hint();
        let mut bytes = Vec::with_capacity(size.min(MIB) as usize);
        if self.stored {
            bytes.extend(entry.data());
        } else {
            DeflateDecoder::new(entry.data())
                .take(size)
                .read_to_end(&mut bytes)?;
        }
        let mut crc = flate2::Crc::new();
        crc.update(&bytes);
        let found = rawzip::ZipVerification {
            crc: crc.sum(),
            uncompressed_size: bytes.len() as u64,
        };
        entry
            .claim_verifier()
            .valid(found)
            .map_err(io::Error::other)?;
        Ok(bytes)
    }
}

fn not_a_jar(error: &rawzip::Error) -> String {
    format!("it is not a jar, or it is damaged ({error})")
}

fn is_archive(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |it| it.1);
    ["jar", "war", "ear"]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(extension))
}

/// The role of what lies at `path` inside a folder or an archive of the role `outer`.
fn role_of(path: &str, outer: Role) -> Role {
    let bundled = path.contains("BOOT-INF/lib") || path.contains("WEB-INF/lib");
    if bundled || path.starts_with("org/springframework/boot/loader/") {
        Role::Library
    } else {
        outer
    }
}

fn check_size(name: &str, size: u64) -> Result<(), InputError> {
    let (what, limit) = if name.ends_with(".class") {
        ("a class", MAX_CLASS)
    } else {
        ("an archive", MAX_ARCHIVE)
    };
    if size <= limit {
        return Ok(());
    }
    Err(InputError::new(
        name,
        format!(
            "it is larger than the limit of {} MiB for {what}",
            limit / MIB
        ),
    ))
}
