//! Method descriptors, such as `(JLjava/lang/String;)V`, taken apart.

use std::iter;

use crate::Damage;

/// The type at the start of `text`, and the rest.
fn split_type(text: &str) -> Option<(&str, &str)> {
    let element = text.trim_start_matches('[');
    let length = match element.bytes().next()? {
        b'L' => element.find(';')? + 1,
        b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b'V' => 1,
        _ => return None,
    };
    Some(text.split_at(text.len() - element.len() + length))
}

/// The type of each parameter, as far as the descriptor is well formed.
pub fn parameters(descriptor: &str) -> impl Iterator<Item = &str> {
    let mut rest = descriptor.strip_prefix('(').unwrap_or_default();
    iter::from_fn(move || {
        let (first, after) = split_type(rest)?;
        rest = after;
        Some(first)
    })
}

/// The type of the result.
pub fn result(descriptor: &str) -> Result<&str, Damage> {
    let parameters: usize = parameters(descriptor).map(str::len).sum();
    let rest = descriptor
        .strip_prefix('(')
        .and_then(|it| it[parameters..].strip_prefix(')'));
    match rest.and_then(split_type) {
        Some((result, "")) => Ok(result),
        _ => Err(Damage::BadDescriptor),
    }
}

/// How many slots of the stack a value of this type takes.
pub fn slots(field_type: &str) -> usize {
    match field_type {
        "V" => 0,
        "J" | "D" => 2,
        _ => 1,
    }
}

/// The class that this type names, unless it is a primitive or an array.
pub fn class(field_type: &str) -> Option<&str> {
    field_type.strip_prefix('L')?.strip_suffix(';')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_descriptor_is_taken_apart() {
        let descriptor = "(J[[La/B);I)Lc/D;";
        assert_eq!(
            Vec::from_iter(parameters(descriptor)),
            ["J", "[[La/B);", "I"]
        );
        assert_eq!(result(descriptor).map(class), Ok(Some("c/D")));
    }

    #[test]
    fn a_malformed_descriptor_is_damage() {
        for descriptor in ["", "V", "(", "()", "(La)V", "(é)V", "()VV", "([)V"] {
            assert_eq!(
                result(descriptor),
                Err(Damage::BadDescriptor),
                "{descriptor}"
            );
        }
    }
}
