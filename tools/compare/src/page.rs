//! Replaces the generated parts of a page, and leaves the prose around them alone.

use anyhow::{Context, Result};

/// Puts each part between its `<!-- begin NAME -->` and `<!-- end NAME -->`.
pub fn fill(page: &str, parts: &[(&str, String)]) -> Result<String> {
    parts
        .iter()
        .try_fold(page.into(), |page: String, (name, part)| {
            let [begin, end] = ["begin", "end"].map(|side| format!("<!-- {side} {name} -->"));
            let lacks = |marker| format!("the page lacks the marker {marker}");
            let (before, rest) = page.split_once(&begin).with_context(|| lacks(&begin))?;
            let (_, after) = rest.split_once(&end).with_context(|| lacks(&end))?;
            Ok(format!("{before}{begin}\n\n{part}\n{end}{after}"))
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{results::Results, tables};

    #[test]
    fn only_what_is_between_the_markers_changes() {
        let page = |part| format!("above\n<!-- begin a -->\n\n{part}\n\n<!-- end a -->\nbelow\n");
        assert_eq!(
            fill(&page("old"), &[("a", "new\n".into())]).unwrap(),
            page("new")
        );
        assert!(fill("<!-- begin a -->\nprose", &[("a", String::new())]).is_err());
    }

    #[test]
    fn the_manual_has_a_place_for_every_part() {
        let page = include_str!("../../../docs/performance.md");
        fill(page, &tables::parts(&Results::default())).unwrap();
    }
}
