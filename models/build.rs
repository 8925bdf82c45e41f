//! Lists the catalogue, so that adding a scenario is adding its file.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=scenarios");
    let mut names = Vec::new();
    for entry in fs::read_dir("scenarios")? {
        let file = entry?.file_name();
        names.extend(
            file.to_string_lossy()
                .strip_suffix(".pin")
                .map(str::to_owned),
        );
    }
    names.sort();
    let examples = names.iter().map(|name| {
        let path = format!("/scenarios/{name}.pin");
        let text = format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?}))");
        format!("Example {{ name: {name:?}, text: {text} }},\n")
    });
    let folder = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let list = format!("&[\n{}]", examples.collect::<String>());
    fs::write(Path::new(&folder).join("examples.rs"), list)
}
