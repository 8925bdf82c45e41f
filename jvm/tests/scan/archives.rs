use std::fs;

use crate::{Files, classes, fixture, listed, overwrite, scan, scan_bytes, zip};

fn expected() -> Vec<String> {
    listed(
        &scan(&[fixture("shop.jar")], &[fixture("pool.jar")])
            .run()
            .unwrap()
            .results[0],
    )
}

fn bundle(folder: &str) -> Files {
    let mut files = vec![(
        format!("{folder}/lib/pool.jar"),
        fs::read(fixture("pool.jar")).unwrap(),
    )];
    files.extend(classes("shop.jar", &format!("{folder}/classes/")));
    files
}

#[test]
fn wars_and_spring_boot_jars_bring_their_libraries() {
    let war = zip(&bundle("WEB-INF"));
    let launchable = [
        b"#!/bin/sh\nexec java -jar $0\n".to_vec(),
        zip(&bundle("BOOT-INF")),
    ]
    .concat();
    for (name, bytes) in [
        ("a.ear", zip(&[("a.war".into(), war.clone())])),
        ("a.war", war),
        ("a.jar", launchable),
    ] {
        assert_eq!(
            listed(&scan_bytes(name, &bytes).unwrap().results[0]),
            expected(),
            "{name}"
        );
    }
}

#[test]
fn an_unpacked_war_is_read_like_the_war() {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in bundle("WEB-INF") {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    assert_eq!(
        listed(&scan(&[folder.path().into()], &[]).run().unwrap().results[0]),
        expected()
    );
}

#[test]
fn each_jdk_takes_its_own_classes_from_a_multi_release_jar() {
    let version = |prefix, name: &[u8]| {
        let mut files = classes("programs.jar", prefix);
        files.retain(|it| it.0.ends_with("$JoinsWhileHolding.class"));
        overwrite(&mut files[0].1, b"flush", name);
        files
    };
    let mut files = [
        version("", b"flush"),
        version("META-INF/versions/25/", b"newer"),
        version("META-INF/versions/99/", b"later"),
    ]
    .concat();
    files.extend(
        classes("programs.jar", "")
            .into_iter()
            .filter(|it| ["Programs.class", "Programs$Work.class"].contains(&&*it.0)),
    );
    let methods = |files: &Files| {
        let survey = scan_bytes("a.jar", &zip(files)).unwrap();
        Vec::from_iter(
            survey
                .results
                .iter()
                .map(|it| it.findings[0].sites[0].method.clone()),
        )
    };
    assert_eq!(methods(&files), ["flush", "flush"]);
    files.push((
        "META-INF/MANIFEST.MF".into(),
        b"Manifest-Version: 1.0\r\nMulti-Release: true\r\n".into(),
    ));
    assert_eq!(methods(&files), ["flush", "newer"]);
}

#[test]
fn archives_nested_too_deep_are_refused() {
    let nest = |depth| {
        (1..depth).fold(zip(&classes("pool.jar", "")), |inner, _| {
            zip(&[("in.jar".into(), inner)])
        })
    };
    assert!(scan_bytes("a.jar", &nest(4)).is_ok());
    let error = scan_bytes("a.jar", &nest(5)).unwrap_err().to_string();
    assert!(
        error.ends_with("in.jar: archives are nested more than 4 deep"),
        "{error}"
    );
}

#[test]
fn an_archive_that_declares_too_much_is_refused_unread() {
    let refusal = |names: &[&str], size: u32| {
        let mut bytes = zip(&Vec::from_iter(
            names.iter().map(|&it| (it.into(), vec![0; 0x1234])),
        ));
        overwrite(&mut bytes, &0x1234_u32.to_le_bytes(), &size.to_le_bytes());
        scan_bytes("a.jar", &bytes).unwrap_err().to_string()
    };
    assert!(
        refusal(&["A.class"], 17 << 20)
            .ends_with("A.class: it is larger than the limit of 16 MiB for a class")
    );
    assert!(
        refusal(&["a.jar", "b.jar", "c.jar"], 2000 << 20)
            .ends_with("more than the limit of 4096 MiB")
    );
}

#[test]
fn an_input_with_no_classes_is_an_error() {
    let error = |bytes: &[u8]| scan_bytes("a.jar", bytes).unwrap_err().to_string();
    assert!(error(b"text").contains("a.jar: it is not a jar"));
    assert!(error(&zip(&[])).ends_with("a.jar: there is no class file"));
    assert!(
        scan(&[fixture("shop.jar")], &[fixture("absent")])
            .run()
            .is_err()
    );
}
