//! An example's one argument.

/// The number on the command line, which is a count of `what`, or else `default`.
pub fn count_of(what: &str, default: u32) -> u32 {
    let Some(argument) = std::env::args_os().nth(1) else {
        return default;
    };
    let count = argument.to_str().and_then(|text| text.parse().ok());
    count.filter(|&count| count > 0).unwrap_or_else(|| {
        eprintln!("error: expected a number of {what} above 0, found {argument:?}");
        std::process::exit(2)
    })
}
