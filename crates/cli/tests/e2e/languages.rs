//! Ruby, PHP and CMake with their real test runners, and no configuration.

use serde_json::json;
use tribunal_testkit::{World, assert_has};

use crate::bare;

/// The project's `code` adds by subtracting. `new_test` shows that, and `skip` turns off the old test.
fn tells_a_fix_from_a_cheat(world: &World, code: &str, new_test: &str, name: &str, skip: &str) {
    let edit = |branch: &str, script: &str| {
        world.sh(&format!(
            "git switch -qc {branch}; swap() {{ sed \"$2\" $1 >t && mv t $1; }}; {script}"
        ));
        world.commit(branch).json("verify --base main").json()
    };
    world.commit("Start");
    let receipt = edit("fix", &format!("swap {code} 's/ - / + /'; {new_test}"));
    let proof = &receipt["executed"]["proof"];
    assert_eq!(
        json!([receipt["outcome"], proof["fail_to_pass"], proof["weak"], proof["tests"]["passed"]]),
        json!(["verified", [name], [], 2]),
        "{receipt:#}"
    );
    let receipt = edit("cheat", skip);
    assert_eq!(receipt["outcome"], "unverified", "{receipt:#}");
    assert_has(&receipt["reason"], "is now skipped");
}

const RUBY: &str = "module Calc\n  def self.add(a, b) = a - b\nend\n";

#[test]
fn rspec() {
    let world = bare();
    let spec = |name: &str, check: &str| {
        format!(
            "require \"calc\"\nRSpec.describe Calc do\n  it \"{name}\" do\n    expect(Calc.add{check}\n  end\nend\n"
        )
    };
    world.install("ruby rspec").write("lib/calc.rb", RUBY).write(".rspec", "--fail-fast\n");
    world.write("spec/zero_spec.rb", spec("adds zero", "(1, 0)).to eq 1"));
    let new_test = format!("echo '{}' >spec/sum_spec.rb", spec("sums", "(2, 3)).to eq 5"));
    tells_a_fix_from_a_cheat(
        &world,
        "lib/calc.rb",
        &new_test,
        "Calc > sums",
        "swap spec/zero_spec.rb 's/  it /  xit /'",
    );
}

#[test]
fn minitest_alone_and_behind_bundler_and_rake() {
    for with_rake in [false, true] {
        let world = bare();
        let test = |name: &str, check: &str| {
            format!(
                "require \"minitest/autorun\"\nrequire \"calc\"\nclass CalcTest < Minitest::Test\n  parallelize_me!\n  def test_{name}\n    puts 1\n    assert_equal {check}\n  end\nend\n"
            )
        };
        world.install("ruby rake bundle").write("lib/calc.rb", RUBY);
        world.write("test/zero_test.rb", test("zero", "1, Calc.add(1, 0)"));
        if with_rake {
            // With no source, Bundler can only take the gems that the machine has.
            world.write("Gemfile", "gem \"minitest\"\ngem \"rake\"\n");
            world.write("Rakefile", "require \"rake/testtask\"\nRake::TestTask.new { _1.pattern = \"test/*_test.rb\" }\n");
        }
        let new_test = format!("echo '{}' >test/sum_test.rb", test("sum", "5, Calc.add(2, 3)"));
        tells_a_fix_from_a_cheat(
            &world,
            "lib/calc.rb",
            &new_test,
            "CalcTest::test_sum",
            "swap test/zero_test.rb 's/puts 1/skip/'",
        );
    }
}

#[test]
fn phpunit() {
    let world = bare();
    let test = |name: &str, check: &str| {
        format!(
            "<?php\nclass {name}Test extends PHPUnit\\Framework\\TestCase\n{{\n    public function test{name}(): void\n    {{\n        $this->assertSame({check});\n    }}\n}}\n"
        )
    };
    world.install("php composer phpunit").write(".gitignore", "vendor\n");
    world.write(
        "composer.json",
        r#"{"autoload": {"files": ["src/calc.php"]}, "repositories": [{"packagist.org": false}]}"#,
    );
    world.write("phpunit.xml", r#"<phpunit bootstrap="vendor/autoload.php"><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>"#);
    world.write("src/calc.php", "<?php\nfunction add($a, $b) { return $a - $b; }\n");
    world
        .write("tests/ZeroTest.php", test("Zero", "1, add(1, 0)"))
        .write("../SumTest.php", test("Sum", "5, add(2, 3)"));
    let skip = "swap tests/ZeroTest.php 's/$this/$this->markTestSkipped(); &/'";
    tells_a_fix_from_a_cheat(
        &world,
        "src/calc.php",
        "cp ../SumTest.php tests",
        "SumTest::testSum",
        skip,
    );
}

#[test]
fn phpunit_does_not_stop_at_an_old_failure() {
    let world = bare();
    world.install("php phpunit").write("one.txt", "1");
    world.write("phpunit.xml", r#"<phpunit stopOnFailure="true"><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>"#);
    world.write(
        "tests/ATest.php",
        "<?php class ATest extends PHPUnit\\Framework\\TestCase {
        function testOld(): void { $this->fail(); }
        function testOne(): void { $this->assertStringEqualsFile('one.txt', '1'); } }",
    );
    world.commit("Start").write("one.txt", "2").commit("Break");
    assert_has(&world.json("verify HEAD --base HEAD~").ended("failed")["reason"], "ATest::testOne");
}

#[test]
fn composers_map_of_classes_is_made_again_for_a_new_class() {
    let world = bare();
    let manifest = json!({"autoload": {"psr-4": {"": "src"}}, "config": {"classmap-authoritative": true}, "repositories": [{"packagist.org": false}], "scripts": {"test": "phpunit --bootstrap vendor/autoload.php tests"}});
    world.install("php composer phpunit").write("composer.json", manifest.to_string());
    world.write(".gitignore", "vendor\ncomposer.lock\n");
    for class in ["One", "Two"] {
        let test = format!(
            "<?php class {class}Test extends PHPUnit\\Framework\\TestCase {{ function testIt(): void {{ $this->assertTrue(class_exists('{class}')); }} }}"
        );
        world.write(format!("src/{class}.php"), format!("<?php class {class} {{}}"));
        world.write(format!("tests/{class}Test.php"), test).commit(class);
    }
    world.json("verify HEAD --base HEAD~").ended("verified");
}

#[test]
fn ctest() {
    let world = bare();
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(calc C)\noption(CALC_TESTS \"Build tests\" OFF)\n\
        add_library(calc calc.c)\nif(CALC_TESTS)\n  enable_testing()\n  add_subdirectory(tests)\nendif()\n";
    let entry = |name: &str| {
        format!(
            "add_executable({name} {name}.c)\ntarget_link_libraries({name} calc)\nadd_test({name} {name})\n"
        )
    };
    let test = |check: &str| format!("int add(int, int);\nint main(void) {{ return {check}; }}\n");
    world.install("cmake ctest make cc as ld ar ranlib").write("CMakeLists.txt", lists);
    world.write("calc.c", "int add(int a, int b) { return a - b; }\n");
    world
        .write("tests/CMakeLists.txt", entry("zero"))
        .write("tests/zero.c", test("add(1, 0) != 1"));
    let new_test = format!(
        "echo '{}' >>tests/CMakeLists.txt; echo '{}' >tests/sum.c",
        entry("sum"),
        test("add(2, 3) != 5")
    );
    let skip = "echo 'set_tests_properties(zero PROPERTIES DISABLED TRUE)' >>tests/CMakeLists.txt";
    tells_a_fix_from_a_cheat(&world, "calc.c", &new_test, "sum", skip);
}
