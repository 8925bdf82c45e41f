use std::{collections::HashMap, path::Path};

use itertools::Itertools;
use pinproof_core::Profile;
use pinproof_jvm::scan::Scan;

use crate::{listed, scan};

#[test]
#[ignore = "needs Debian's jars: .ci/scan-test fetches them and runs this"]
fn sites_that_pinned_on_a_real_jvm_are_listed() {
    let folder = std::env::var("DEBIAN_JARS").expect("DEBIAN_JARS is the folder of the jars");
    let rows = include_str!("known-sites.tsv")
        .lines()
        .filter(|it| !it.starts_with('#'));
    let mut by_jars = HashMap::new();
    let is_missed = |row: &&str| {
        let (_, jars, site) = row.split('\t').collect_tuple().unwrap();
        let found = by_jars.entry(jars.to_owned()).or_insert_with(|| {
            let paths = jars
                .split(' ')
                .map(|it| Path::new(&folder).join(it))
                .collect_vec();
            let survey = Scan {
                profiles: vec![Profile::Jdk21],
                ..scan(&paths, &[])
            }
            .run()
            .unwrap();
            listed(&survey.results[0])
        });
        !found.iter().any(|it| it.split_once(' ').unwrap().1 == site)
    };
    assert_eq!(rows.filter(is_missed).collect_vec(), [""; 0]);
}
