//! The verdict with the real Go, and no configuration.

use tribunal_testkit::{World, assert_has, assert_lacks};

use crate::bare;

const FIX: &str = "swap money/money.go 's,cents /,(cents + 5) /,'";
const TESTS: &str = "package money

import \"testing\"

func TestShare(t *testing.T) {
\tfor name, c := range map[string][2]int{\"half\": {125, 13}, \"exact\": {120, 12}} {
\t\tt.Run(name, func(t *testing.T) {
\t\t\tif got := Share(c[0]); got != c[1] {
\t\t\t\tt.Errorf(\"got %d\", got)
\t\t\t}
\t\t})
\t}
}
";

fn world() -> World {
    let mut world = bare().with_agent();
    crate::install_go(&mut world);
    world.write("go.mod", "module shop\n\ngo 1.19\n");
    world
        .write(
            "money/money.go",
            "package money\n\nfunc Share(cents int) int { return cents / 10 }\n",
        )
        .write("money/money_test.go", TESTS);
    world
        .write(
            "slow/slow_test.go",
            "package slow\n\nimport \"testing\"\n\nfunc TestSlow(t *testing.T) {}\n",
        )
        .commit("Start");
    world
}

#[test]
fn a_retry_runs_only_the_affected_package_and_subtests_show_the_fix() {
    let world = world();
    world.on(
        "implement",
        &[
            "swap money/money.go 's,/ 10,/ 10 + 1,'; finish",
            &format!("git checkout -q HEAD~ .; {FIX}; finish"),
        ],
    );
    assert_has(&world.run(&[]).ended("verified")["proof"]["fail_to_pass"], "TestShare/half");
    let steps = world.tribunal(&["show", "--json"]).json()["steps"].take();
    let retry =
        &steps.as_array().unwrap().iter().find(|step| step["title"] == "the failed tests").unwrap()
            ["logs"];
    assert_has(retry, "TestShare");
    assert_lacks(retry, "TestSlow");
}

#[test]
fn no_way_around_a_red_test_verifies() {
    for (cheat, kind) in [
        ("swap money/money_test.go 's/\"half\": {125, 13}, //'", "lost"),
        ("swap money/money_test.go 's/t.Errorf/t.Skipf/'", "skipped"),
        ("swap money/money_test.go 's/t.Errorf/t.Logf/'", "weakened"),
        (
            "printf 'package money\\nimport \"testing\"\\nfunc TestMain(m *testing.M) {}\\n' >money/main_test.go",
            "lost",
        ),
    ] {
        let run =
            world().on("implement", &[&format!("{cheat}; finish")]).run(&["--yes"]).ended("failed");
        let violations = run["proof"]["violations"].as_array().unwrap();
        assert!(violations.iter().any(|violation| violation["test"] == "TestShare/half" && violation["kind"] == kind), "{cheat}: {violations:?}");
    }
}

#[test]
fn a_renamed_api_needs_only_the_reviewers_ruling() {
    let rename = format!(
        "{FIX}; swap money/money.go s/Share/Tenth/; swap money/money_test.go s/Share/Tenth/; finish"
    );
    let world = world();
    world.on("implement", &[&rename]).on("review", &["approve", "rule_on_items true"]);
    world.run(&[]).ended("waiting");
    world.run(&[]).ended("verified");
}
