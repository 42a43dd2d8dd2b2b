//! The small build, and each package of a release, installed away from the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::readme::run_the_main_job;
use crate::support::{Output, Process, Sandbox, repository};

const SMALL: &str = env!("CARGO_BIN_EXE_kafconf-check");
const FULL: &str = env!("CARGO_BIN_EXE_kafconf");

#[test]
fn the_small_build_checks_as_the_whole_program_does_and_refuses_the_rest() {
    let sandbox = Sandbox::new();
    let small = sandbox.path().join("kafconf");
    copy(SMALL, &small);
    sandbox.write("bad.properties", "replica.lag.time.max.ms=30001\n");
    sandbox
        .write("compose.yaml", "services:\n  a:\n    image: apache/kafka:4.2.2\n    environment: [KAFKA_NODE_ID=x]\n");
    for args in ["check bad.properties", "check . --format sarif", "check absent", "check", "check --help", "--version"]
    {
        let args: Vec<&str> = args.split(' ').collect();
        let (ours, whole) = (Output::of(&mut sandbox.command_of(&small, &args)), sandbox.run(&args));
        assert_eq!((ours.code, ours.text()), (whole.code, whole.text()), "{args:?}");
    }
    Output::of(&mut sandbox.command_of(&small, &["drift", "prod"])).exits(2).says("only checks, and has no `drift`");
}

#[test]
fn the_small_build_becomes_the_whole_program_that_stands_beside_its_real_file() {
    let sandbox = Sandbox::new();
    let (real, linked) = (sandbox.path().join("bin"), sandbox.path().join("linked"));
    fs::create_dir(&real).unwrap();
    copy(SMALL, &real.join("kafconf"));
    std::os::unix::fs::symlink(FULL, real.join("kafconf-full")).unwrap();
    std::os::unix::fs::symlink(real.join("kafconf"), &linked).unwrap();
    for args in [&["--help"][..], &["explain", "num.io.threads"], &["drift"], &[]] {
        let (ours, whole) = (Output::of(&mut sandbox.command_of(&linked, args)), sandbox.run(args));
        assert_eq!((ours.code, ours.text()), (whole.code, whole.text()), "{args:?}");
    }
    // A signal reaches the service, as systemd expects.
    let mut service = Process::spawn(&mut sandbox.command_of(&linked, &["serve", "--listen", "127.0.0.1:0"]));
    service.wait_for_text("The admin token is");
    service.interrupt().ok();
}

#[test]
fn each_command_has_a_manual_page_with_its_options() {
    let sandbox = Sandbox::new();
    sandbox.run(&["man", "."]).ok();
    let page = |name: &str| fs::read_to_string(sandbox.path().join(name)).unwrap();
    assert!(page("kafconf.1").contains("rollback"));
    assert!(page("kafconf-apply.1").contains(r"\-\-accept"));
    assert!(page("kafconf-cluster-add.1").contains(r"\-\-bootstrap"));
    sandbox.run(&["man", "absent"]).exits(2).says("cannot write into absent");
}

#[test]
#[ignore = "long: builds a release, and runs the main job from each package"]
fn each_package_of_a_release_does_its_job() {
    let sandbox = Sandbox::new();
    // Not through `Output`, whose patience a build outlasts.
    assert!(Command::new(repository("packaging/release")).arg(sandbox.path()).status().unwrap().success());
    let shell = |script: &str| Output::of(Command::new("bash").args(["-euc", script]).current_dir(sandbox.path())).ok();
    let at = |path: &str| -> PathBuf { sandbox.path().join(path) };
    shell("sha256sum --check SHA256SUMS");

    shell("mkdir tar && tar -xf kafconf-[0-9]*.tar.gz -C tar --strip-components 1");
    shell("source tar/share/bash-completion/completions/kafconf && complete -p kafconf").says("_kafconf");
    assert!(at("tar/share/man/man1/kafconf-check.1").is_file());
    run_the_main_job(&at("tar/bin"));

    // The new root has no C library for dpkg to find, and no shell for the package's scripts.
    let dpkg = "dpkg --root=$PWD/root --log=dpkg.log --force-not-root,depends,script-chrootless,bad-path";
    shell(&format!("mkdir -p root/var/lib/dpkg/{{info,updates}} && {dpkg} --install kafconf_*.deb"));
    for unit in ["kafconf", "kafconf-agent"] {
        shell(&format!("cat root/lib/systemd/system/{unit}.service")).says("ExecStart=/usr/bin/kafconf ");
    }
    run_the_main_job(&at("root/usr/bin"));
    shell(&format!("{dpkg} --purge kafconf"));
    assert!(!at("root/usr/bin/kafconf-full").exists());

    shell("python3 -m venv whole && whole/bin/pip install --no-index kafconf-[0-9]*.whl");
    run_the_main_job(&at("whole/bin"));

    shell("python3 -m venv small && small/bin/pip install --no-index kafconf_check-*.whl");
    shell("mkdir small-tar && tar -xf kafconf-check-*.tar.gz -C small-tar --strip-components 1");
    sandbox.write("bad.properties", "replica.lag.time.max.ms=30001\n");
    for small in [at("small/bin/kafconf"), at("small-tar/bin/kafconf")] {
        Output::of(&mut sandbox.command_of(&small, &["check", "bad.properties"])).exits(1).says("out-of-range");
        Output::of(&mut sandbox.command_of(&small, &["up"])).exits(2).says("only checks");
    }
}

/// Copies with another process: a file that this one had open for writing could not be run while other tests fork.
fn copy(from: &str, to: &Path) {
    Output::of(Command::new("cp").arg(from).arg(to)).ok();
}
