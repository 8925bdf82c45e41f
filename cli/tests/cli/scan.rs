use super::pinproof;

const SHOP: &str = "../jvm/tests/scan/shop.jar --lib ../jvm/tests/scan/pool.jar";

#[test]
fn the_status_follows_the_worst_profile() {
    let ran = pinproof(&format!("scan {SHOP} --format json"), "");
    let json: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    let site = serde_json::json!({"class": "shop.Basket", "method": "checkout", "file": "Basket.java", "line": 17});
    assert_eq!(json["results"][0]["findings"][0]["sites"][0], site);
    let verdicts = [0, 1].map(|it| &json["results"][it]["verdict"]);
    assert_eq!(
        (ran.status, verdicts),
        (1, [&"may-hang".into(), &"nothing-found".into()])
    );
    assert_eq!(
        pinproof(&format!("scan {SHOP} --profile jdk25"), "").status,
        0
    );
}

#[test]
fn a_record_is_read_or_refused() {
    assert_eq!(
        pinproof(&format!("scan {SHOP} --record ../docs/checkout.record"), "").status,
        1
    );
    pinproof(&format!("scan {SHOP} --record Cargo.toml"), "").assert_refused("cannot read");
}

#[test]
fn what_is_no_jar_is_refused() {
    pinproof("scan absent.jar", "").assert_refused("cannot scan absent.jar: ");
    pinproof("scan ../docs/pool.pin", "").assert_refused("pinproof check");
    pinproof("scan ../docs", "").assert_refused("there is no class file");
}

#[test]
fn a_class_path_lets_diagnose_name_the_synchronized_that_pins() {
    let dump = include_str!("../dumps/tracer-21.plain.txt");
    let dump = dump.replace(
        "Tracer$Span.finish(Tracer.java:10)",
        "shop.Basket.checkout(Basket.java:18)",
    );
    let names_it = |options: &str| {
        let ran = pinproof(&format!("diagnose - --format json {options}"), &dump);
        ran.out
            .contains("the `synchronized` at shop.Basket.checkout(Basket.java:17).")
    };
    assert!(names_it("--classpath ../jvm/tests/scan/shop.jar"));
    assert!(!names_it(""));
    pinproof("diagnose - --classpath absent.jar", &dump).assert_refused("cannot read absent.jar");
}
