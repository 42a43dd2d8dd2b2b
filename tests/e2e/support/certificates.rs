//! A private certificate authority, made with the `openssl` command.

use std::process::Command;

use super::{Output, Sandbox};

impl Sandbox {
    /// Makes `NAME.pem` and `NAME.key`: an authority, or with `issuer` a certificate for 127.0.0.1 that it signs.
    ///
    /// The latter also gets `NAME-chain.pem`, with its issuer, and `NAME-store.pem`, with its key as well.
    pub fn certificate(&self, name: &str, issuer: Option<&str>) {
        let mut line = format!(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} \
             -keyout {name}.key -out {name}.pem"
        );
        if let Some(issuer) = issuer {
            line += &format!(
                " -CA {issuer}.pem -CAkey {issuer}.key -addext basicConstraints=CA:FALSE \
                 -addext subjectAltName=IP:127.0.0.1 && cat {name}.pem {issuer}.pem >{name}-chain.pem \
                 && cat {name}.key {name}-chain.pem >{name}-store.pem"
            );
        }
        self.shell(&line);
    }

    /// Runs a line of shell here, which must succeed.
    #[track_caller]
    pub fn shell(&self, line: &str) {
        Output::of(Command::new("sh").args(["-c", line]).current_dir(self.path())).ok();
    }
}
