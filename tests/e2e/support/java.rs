//! Runs the tests' own Java programs on Kafka's jars.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::bundled_kafka;

/// The command that runs `class`, whose `source` is one file.
pub fn java_client(class: &str, source: &str) -> Command {
    let release = bundled_kafka();
    let mut java = Command::new(&release.java);
    java.args(["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"])
        .args(["-Dorg.slf4j.simpleLogger.defaultLogLevel=off", "-cp"])
        .arg(format!("{}:{}/*", compiled(class, source).display(), release.libs.display()))
        .arg(class);
    java
}

/// The classes are kept in the target directory, under the hash of their source.
fn compiled(class: &str, source: &str) -> PathBuf {
    let mut hash = DefaultHasher::new();
    source.hash(&mut hash);
    let target = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let classes = target.join(format!("{}-{:x}", class.to_lowercase(), hash.finish()));
    if !classes.exists() {
        fs::create_dir_all(target).unwrap();
        let (work, file) = (tempfile::tempdir_in(target).unwrap(), format!("{class}.java"));
        fs::write(work.path().join(&file), source).unwrap();
        let output = Command::new("javac")
            .args(["--release", "17", "-proc:none", "-Xlint:all,-path,-classfile", "-Werror", &file, "-cp"])
            .arg(bundled_kafka().libs.join("*"))
            .current_dir(work.path())
            .output()
            .expect("the tests need a JDK: javac is not on the PATH");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        // Another test may have been quicker.
        let _ = fs::rename(work.path(), &classes);
    }
    classes
}
