//! Finding Java, and the jars of a Kafka release.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs, io};

use tokio::process::Command;

use super::LaunchError;
use crate::files::{self, failed};

/// The jars of one Kafka release, and a Java that can run them.
#[derive(Debug, Clone)]
pub struct Installation {
    pub version: String,
    pub java: PathBuf,
    pub libs: PathBuf,
}

impl Installation {
    /// The installation in `home`: an unpacked Apache Kafka download.
    pub async fn installed(home: &Path) -> Result<Self, LaunchError> {
        let libs = home.join("libs");
        let version = version_in(&libs).ok_or_else(|| LaunchError::NotKafkaHome(home.to_owned()))?;
        Ok(Self { java: java_for(&version).await?, version, libs })
    }

    /// The release from the user's cache. If it is not there yet, `announce` is called and Maven fetches it.
    pub async fn cached(version: &str, announce: impl FnOnce(&Path)) -> Result<Self, LaunchError> {
        let java = java_for(version).await?;
        let home = cache()?.join(version);
        let libs = home.join("libs");
        if version_in(&libs).is_none() {
            announce(&home);
            fetch(version, &home).await?;
        }
        Ok(Self { version: version.to_owned(), java, libs })
    }

    /// Runs `main_class` with settings that suit several small JVMs on one machine.
    pub(super) fn command(&self, options: &[&str], main_class: &str) -> Command {
        let heap = env::var("KAFKA_HEAP_OPTS").unwrap_or_else(|_| "-Xms256m -Xmx1g".into());
        let mut command = Command::new(&self.java);
        command.args(heap.split_whitespace());
        command.args(["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:+ExitOnOutOfMemoryError"]);
        command.args(options).arg("-cp").arg(self.libs.join("*")).arg(main_class);
        // Kafka has no use for our secrets, and a config provider could read them.
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"KAFCONF_")) {
            command.env_remove(name);
        }
        command
    }
}

/// The major and minor number of a full version such as `4.2.2`.
pub(super) fn major_minor(version: &str) -> Option<(u32, u32)> {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit()).then(|| part.parse().ok()).flatten();
    match version.split('.').map(digits).collect::<Option<Vec<u32>>>()?[..] {
        [major, minor, _] => Some((major, minor)),
        _ => None,
    }
}

/// The version in the name of the server's jar, `kafka_2.13-4.2.2.jar`.
fn version_in(libs: &Path) -> Option<String> {
    fs::read_dir(libs).ok()?.flatten().find_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let (_scala, version) = name.strip_prefix("kafka_")?.strip_suffix(".jar")?.split_once('-')?;
        major_minor(version).map(|_| version.to_owned())
    })
}

async fn java_for(version: &str) -> Result<PathBuf, LaunchError> {
    let needed = match major_minor(version) {
        Some((4.., _)) => 17,
        Some((3, 6..)) => 11,
        _ => return Err(LaunchError::Version(version.to_owned())),
    };
    let home = env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
    let java = home.map_or_else(|| "java".into(), |home| Path::new(&home).join("bin/java"));
    let output = Command::new(&java).arg("-version").stdin(Stdio::null()).output().await;
    let output = output.map_err(|cause| LaunchError::NoJava { java: java.clone(), needed, cause })?;
    match java_release(&String::from_utf8_lossy(&output.stderr)) {
        Some(found) if found < needed => Err(LaunchError::OldJava { version: version.to_owned(), found, needed }),
        _ => Ok(java),
    }
}

/// The feature release in what `java -version` prints; Java 8 calls itself 1.8.
fn java_release(banner: &str) -> Option<u32> {
    let version = banner.split_once("version \"")?.1;
    version.strip_prefix("1.").unwrap_or(version).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn cache() -> Result<PathBuf, LaunchError> {
    let explicit = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let base = explicit.or_else(|| Some(env::home_dir()?.join(".cache"))).ok_or(LaunchError::NoCache)?;
    Ok(base.join("kafconf/kafka"))
}

/// Resolves the release beside `home/libs` and renames it into place, so that `libs` is complete or absent.
async fn fetch(version: &str, home: &Path) -> Result<(), LaunchError> {
    fs::create_dir_all(home).map_err(failed("create", home))?;
    let work = tempfile::tempdir_in(home).map_err(failed("write to", home))?;
    let pom = work.path().join("pom.xml");
    files::replace(&pom, include_str!("pom.xml").replace("KAFKA_VERSION", version), &pom).await?;
    let maven = Command::new("mvn")
        .args(["--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=libs"])
        .current_dir(work.path())
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output();
    let output = maven.await.map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => LaunchError::NoMaven(version.to_owned()),
        _ => LaunchError::Maven { version: version.to_owned(), output: cause.to_string() },
    })?;
    let fetched = work.path().join("libs");
    let libs = home.join("libs");
    if !output.status.success() || version_in(&fetched).is_none() {
        drop(work);
        let _ = fs::remove_dir(home);
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let cause = text.lines().find(|line| line.contains("ERROR")).or(text.lines().next()).unwrap_or_default();
        return Err(LaunchError::Maven { version: version.to_owned(), output: cause.to_owned() });
    }
    // Another process may have been quicker.
    if version_in(&libs).is_none() {
        let _ = fs::remove_dir_all(&libs);
        fs::rename(&fetched, &libs)
            .or_else(|error| version_in(&libs).map(drop).ok_or(failed("create", &libs)(error)))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_java_release() {
        assert_eq!(java_release("openjdk version \"17.0.15\" 2025-04-15"), Some(17));
        assert_eq!(java_release("java version \"1.8.0_402\""), Some(8));
        assert_eq!(java_release("Picked up X\nopenjdk version \"25\" 2025-09-16"), Some(25));
    }

    #[test]
    fn a_version_is_three_numbers_and_so_safe_in_a_path_and_a_pom() {
        assert_eq!(major_minor("4.2.2"), Some((4, 2)));
        for text in ["4.2", "4.2.x", "../4.2", "4.2.2</version>", "+4.2.2", ""] {
            assert_eq!(major_minor(text), None, "{text}");
        }
    }
}
