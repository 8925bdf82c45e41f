use std::collections::BTreeSet;

use pinproof_models::catalogue::{self, EXAMPLES};
use pinproof_models::explorer::{Options, Reductions};
use pinproof_models::report::Profile;

use crate::support::{all, check, program, reachable};

struct Row {
    file: &'static str,
    profile: Profile,
    carriers: usize,
    reachable: &'static str,
}

fn rows() -> impl Iterator<Item = Row> {
    let lines = include_str!("../../scenarios/expected.tsv").lines().skip(1);
    lines.map(|line| {
        let cells: Vec<_> = line.split('\t').collect();
        Row {
            file: cells[0],
            profile: cells[1].parse().unwrap(),
            carriers: cells[2].parse().unwrap(),
            reachable: cells[3],
        }
    })
}

fn assert_rows_agree(options: &Options<'_>) {
    let disagreements = rows().filter_map(|row| {
        let program = program(catalogue::find(row.file).unwrap().text);
        assert_eq!(program.carriers, row.carriers, "{}", row.file);
        let found = reachable(&check(&program, row.profile, options));
        let Row { file, profile, .. } = row;
        (found != row.reachable)
            .then(|| format!("{file} {profile}: {found}, not {}", row.reachable))
    });
    let disagreements: Vec<_> = disagreements.collect();
    assert!(disagreements.is_empty(), "{disagreements:#?}");
}

#[test]
fn every_example_says_what_it_shows_and_has_a_row_for_each_profile() {
    let labelled: BTreeSet<_> = rows()
        .map(|row| (row.file.to_owned(), row.profile))
        .collect();
    for example in EXAMPLES {
        assert_ne!(example.description(), "", "{}", example.name);
        for &profile in Profile::USUAL {
            let row = (format!("{}.pin", example.name), profile);
            assert!(labelled.contains(&row), "expected.tsv lacks {row:?}");
        }
    }
}

#[test]
fn all_reports_exactly_what_is_labelled_reachable() {
    assert_rows_agree(&all());
}

#[test]
fn so_does_the_unreduced_machine() {
    assert_rows_agree(&Options {
        reductions: Reductions::NONE,
        verdict_only: true,
        ..all()
    });
}

#[test]
fn the_default_search_reports_one_of_them() {
    for row in rows() {
        let program = program(catalogue::find(row.file).unwrap().text);
        let result = check(&program, row.profile, &Options::default());
        let found = reachable(&result);
        assert!(result.findings.len() <= 1);
        assert!(
            row.reachable.split(',').any(|it| it == found),
            "{}: {found}",
            row.file
        );
    }
}
