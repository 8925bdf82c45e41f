//! Reads a class path into [`Code`], lowering batches of classes side by side.

use std::{collections::VecDeque, mem, num::NonZeroUsize, panic, path::PathBuf, thread};

use super::{
    archive::{Found, InputError, Inventory, Reader},
    code::Code,
};

/// The bytes of class files in one batch. It is fixed, so that results do not depend on the cores.
const BATCH: usize = 2 << 20;

/// Reads multi-release jars as the JDK numbered `release` does.
pub fn load(
    application: &[PathBuf],
    libraries: &[PathBuf],
    release: u32,
) -> Result<(Code, Inventory), InputError> {
    let workers = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let (mut code, mut damaged) = (Code::default(), Vec::new());
    let mut inventory = thread::scope(|scope| {
        let mut running = VecDeque::new();
        let mut start = |batch: Vec<Found>, may_run: usize| {
            running.push_back(scope.spawn(|| lower(batch)));
            for worker in running.drain(..running.len().saturating_sub(may_run)) {
                let (part, errors) = worker.join().unwrap_or_else(|it| panic::resume_unwind(it));
                code.absorb(part);
                damaged.extend(errors);
            }
        };
        let (mut batch, mut size) = (Vec::new(), 0);
        let mut visit = |found: Found| {
            size += found.bytes.len();
            batch.push(found);
            if size >= BATCH {
                size = 0;
                start(mem::take(&mut batch), workers);
            }
        };
        let inventory = Reader::new(release, &mut visit).read(application, libraries);
        start(batch, 0);
        inventory
    })?;
    inventory.skipped.splice(..0, damaged);
    Ok((code, inventory))
}

fn lower(batch: Vec<Found>) -> (Code, Vec<InputError>) {
    let mut code = Code::default();
    let add = |found: Found| Some(InputError::new(&found.place, code.add(&found).err()?));
    let errors = batch.into_iter().filter_map(add).collect();
    (code, errors)
}
