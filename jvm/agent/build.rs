//! Compiles this crate a second time, as the shared library that a JVM loads. `cargo install` copies
//! only programs, so the library has to travel inside one.

use std::{env, fs, path::Path, process::Command};

fn main() {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let (out, classfile) = (variable("OUT_DIR"), pinproof_classfile::SOURCE);
    let (library, dependency) = (format!("{out}/agent"), format!("{out}/libclassfile.rlib"));
    println!("cargo::rustc-check-cfg=cfg(in_jvm)");
    println!("cargo::rerun-if-changed=src");
    if env::var_os("CARGO_CFG_UNIX").is_none() {
        return fs::write(library, []).expect("OUT_DIR can be written");
    }

    let compile = |source: &str, name: &str, options: &[&str]| {
        let mut rustc = Command::new(variable("RUSTC"));
        rustc.arg(Path::new(source).join("src/lib.rs"));
        rustc.args([
            "--edition=2024",
            "--cap-lints=allow",
            "--cfg=in_jvm",
            "-Copt-level=2",
        ]);
        rustc.args(["--crate-name", name, "--target", &variable("TARGET")]);
        rustc.arg("-Ctarget-feature=-crt-static");
        rustc.args(env::var("RUSTC_LINKER").map(|it| format!("-Clinker={it}")));
        let status = rustc.args(options).status().expect("rustc can be run");
        assert!(status.success(), "rustc could not compile {name}");
    };
    compile(
        classfile,
        "pinproof_classfile",
        &["--crate-type=rlib", "-o", &dependency],
    );
    let dependency = format!("--extern=pinproof_classfile={dependency}");
    let options = [
        "--crate-type=cdylib",
        "-Cstrip=debuginfo",
        &dependency,
        "-o",
        &library,
    ];
    compile(".", "pinproof_agent", &options);
}
