//! Runs the `console` blocks of the README and the manual. `TRYCMD=overwrite` rewrites them.

#[test]
fn the_docs_show_real_output() {
    // This is the only test in its process, so the directory is its own.
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).unwrap();
    trycmd::TestCases::new().case("README.md").case("docs/*.md");
}
