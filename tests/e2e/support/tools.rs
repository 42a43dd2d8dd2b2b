//! The outside programs that `tests/setup/` installs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Sandbox;

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// A path under the folder that the setup scripts fill, such as `clients/bin/aws`.
#[track_caller]
pub fn installed(path: &str) -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME").map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let found = cache.join("kafconf/tools").join(path);
    let topic = path.split('/').next().unwrap();
    assert!(found.exists(), "{} is missing; run tests/setup/{topic}.sh", found.display());
    found
}

impl Sandbox {
    /// An installed program that sees none of the user's settings, credentials or proxies, and calls home to nobody.
    #[track_caller]
    pub fn tool(&self, path: &str) -> Command {
        let program = installed(path);
        let mut command = Command::new(&program);
        command.current_dir(self.path()).stdin(Stdio::null()).env_clear();
        command.env("PATH", format!("{}:/usr/bin:/bin", program.parent().unwrap().display())).env("HOME", self.path());
        command.env("AWS_EC2_METADATA_DISABLED", "true").env("CHECKPOINT_DISABLE", "1");
        command.env("AWS_ACCESS_KEY_ID", "dummy").env("AWS_SECRET_ACCESS_KEY", "dummy");
        command
    }
}
