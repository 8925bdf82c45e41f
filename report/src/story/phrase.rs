//! Small pieces of English, and the merging of sentences that differ only in their numbers.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::Name;

/// "a", "a and b", "a, b and c".
pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<T> = items.into_iter().collect();
    match &items[..] {
        [] => String::new(),
        [only] => only.as_ref().to_owned(),
        [rest @ .., last] => {
            let rest = rest.iter().map(T::as_ref).join(", ");
            format!("{rest} and {}", last.as_ref())
        }
    }
}

/// A list of threads, in which several of one array are "4 × request".
pub fn threads<'a>(names: impl IntoIterator<Item = &'a Name>) -> String {
    by_family(names, |count, family| format!("{count} × {family}"))
}

/// The same for running text: "4 request threads".
pub fn crowd<'a>(names: impl IntoIterator<Item = &'a Name>) -> String {
    by_family(names, |count, family| format!("{count} {family} threads"))
}

fn by_family<'a>(
    names: impl IntoIterator<Item = &'a Name>,
    several: fn(usize, &str) -> String,
) -> String {
    let mut families: IndexMap<&str, Vec<&Name>> = IndexMap::new();
    for name in names.into_iter().unique() {
        families.entry(name.family()).or_default().push(name);
    }
    list(families.iter().map(|(family, members)| match members[..] {
        [only] => only.to_string(),
        _ => several(members.len(), family),
    }))
}

/// "1 state", "1,024 states".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let digits = number.try_into().unwrap_or(u64::MAX).to_string();
    let groups = digits.as_bytes().rchunks(3).rev();
    let number = groups.map(String::from_utf8_lossy).join(",");
    format!("{number} {noun}{}", if digits == "1" { "" } else { "s" })
}

/// "2 carriers", or "4 carriers (max_pool allows 2)".
pub fn carriers(asked: usize, max_pool: Option<usize>) -> String {
    match max_pool.filter(|&it| it < asked) {
        Some(allowed) => format!("{} (max_pool allows {allowed})", count(asked, "carrier")),
        None => count(asked, "carrier"),
    }
}

/// Splits `text` into its numbers and what lies between them.
fn pieces(text: &str) -> Vec<&str> {
    let bytes = text.as_bytes();
    let numeric = |at: usize| {
        let digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
        digit(at) || (bytes[at] == b'-' && digit(at + 1))
    };
    let edges = (1..bytes.len()).filter(|&at| numeric(at) != numeric(at - 1));
    let edges = [0].into_iter().chain(edges).chain([bytes.len()]);
    edges
        .tuple_windows()
        .map(|(from, to)| &text[from..to])
        .collect()
}

/// What is left of `text` without its numbers. Sentences with one skeleton can be merged.
pub fn skeleton<'a>(text: &'a str) -> String {
    let blank = |piece: &'a str| {
        if piece.parse::<i128>().is_ok() {
            "\0"
        } else {
            piece
        }
    };
    pieces(text).into_iter().map(blank).collect()
}

/// One sentence for several that have the same [`skeleton`]: "enters span[0..3]".
pub fn merge<'a>(sentences: impl IntoIterator<Item = &'a str>) -> String {
    let sentences: Vec<_> = sentences.into_iter().map(pieces).collect();
    let columns = 0..sentences.first().map_or(0, Vec::len);
    let column = |at| {
        sentences
            .iter()
            .filter_map(|it| it.get(at).copied())
            .collect_vec()
    };
    columns.map(|at| series(&column(at))).collect()
}

fn series(values: &[&str]) -> String {
    let numbers: Vec<i128> = values.iter().filter_map(|it| it.parse().ok()).collect();
    let in_order = |stride| {
        numbers
            .windows(2)
            .all(|it| it[0].checked_add(stride) == Some(it[1]))
    };
    match values {
        [first, ..] if values.iter().all_equal() => (*first).to_owned(),
        [first, .., last] if in_order(1) || in_order(-1) => format!("{first}..{last}"),
        [first, second, _, _, .., last] => format!("{first},{second},…,{last}"),
        _ => values.join(","),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_merge_on_their_numbers() {
        assert_eq!(
            merge(["m[0] on 2", "m[1] on 2", "m[2] on 2"]),
            "m[0..2] on 2"
        );
        assert_eq!(merge(["x = 1", "x = 0", "x = -1"]), "x = 1..-1");
        assert_eq!(merge(["é 4", "é 0", "é 9"]), "é 4,0,9");
        assert_eq!(merge(["2", "4", "6", "8", "10"]), "2,4,…,10");
        assert_eq!(skeleton("x = -1"), skeleton("x = 20"));
        assert_ne!(skeleton("x = 1"), skeleton("y = 1"));
    }

    #[test]
    fn threads_of_one_array_are_counted() {
        assert_eq!(
            threads(&["a[0]", "b[1]", "a[2]", "c"].map(Name::read)),
            "2 × a, b[1] and c"
        );
        assert_eq!(count(1_234_567, "state"), "1,234,567 states");
        assert_eq!(count(1, "state"), "1 state");
    }
}
