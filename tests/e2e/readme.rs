//! The README's commands, word for word.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::support::{Fleet, KafkaTurn, Output, Process, Sandbox, Spec, free_ports, repository};

const README: &str = include_str!("../../README.md");

#[test]
#[ignore = "long: the main job once more, on three nodes"]
fn the_walk_through_works() {
    let fleet = Fleet::up(Spec::default());
    walk_through(&fleet.sandbox, Path::new(env!("CARGO_BIN_EXE_kafconf")).parent().unwrap());
    assert_eq!(fleet.get("/v1/clusters/local").json()["applied"]["revision"], 1);
    assert_eq!(fleet.kafka().value(3, "num.io.threads").as_deref(), Some("8"));
}

#[test]
#[ignore = "long: builds kafconf twice"]
fn a_binary_installed_from_git_or_a_path_works_without_its_sources() {
    let sandbox = Sandbox::new();
    let clone = sandbox.path().join("clone");
    Output::of(Command::new("git").args(["clone", "--quiet"]).arg(repository("")).arg(&clone)).ok();
    let (url, path) = (format!("file://{}", clone.display()), format!("{}/cli", clone.display()));
    for (root, source) in [("from-git", &["--git", &url, "kafconf"][..]), ("from-path", &["--path", &path])] {
        let mut install = Command::new("cargo");
        install.args(["install", "--quiet", "--locked", "--root", root]).args(source).current_dir(sandbox.path());
        assert!(install.env("CARGO_TARGET_DIR", sandbox.path().join("target")).status().unwrap().success());
    }
    fs::remove_dir_all(clone).unwrap();
    fs::remove_dir_all(sandbox.path().join("target")).unwrap();

    for root in ["from-git", "from-path"] {
        run_the_main_job(&sandbox.path().join(root).join("bin"));
    }
}

/// `kafconf up` and the walk-through, with the `kafconf` in `bin`.
pub fn run_the_main_job(bin: &Path) {
    let (home, _turn) = (Sandbox::new(), KafkaTurn::take());
    let line = format!("exec kafconf up --listen 127.0.0.1:0 --kafka-port {}", free_ports(3));
    let mut up = Process::spawn(&mut shell(&home, bin, &line));
    up.wait_for_text("Ctrl-C stops it all");
    walk_through(&home, bin);
    up.interrupt().ok();
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let pages = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain([repository("README.md")]).filter(|page| page.extension().is_some_and(|end| end == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        // What stands between backticks is code, and no link.
        let text: String = text.split('`').step_by(2).collect();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(link.contains("://") || page.with_file_name("").join(link).exists(), "{page:?} links to {link}");
        }
    }
}

/// Runs each line of the README's second shell block, with the `kafconf` in `bin`.
fn walk_through(sandbox: &Sandbox, bin: &Path) {
    fs::create_dir(sandbox.path().join("examples")).unwrap();
    sandbox.write("examples/msk.properties", include_str!("../../examples/msk.properties"));
    let block = README.split("```sh\n").nth(2).unwrap().split("```").next().unwrap();
    for line in block.lines().filter(|line| !line.is_empty()) {
        Output::of(&mut shell(sandbox, bin, line)).exits(line.contains("# exits 1").into());
    }
}

fn shell(sandbox: &Sandbox, bin: &Path, line: &str) -> Command {
    let mut shell = Command::new("bash");
    for (name, value) in sandbox.command(&[]).get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell.env("PATH", format!("{}:{}", bin.display(), env::var("PATH").unwrap()));
    shell.args(["-c", line]).current_dir(sandbox.path());
    shell
}
