//! Terraform and OpenTofu themselves, against kafconf.

mod aws_provider;
mod module;

use std::process::Command;

use crate::support::{Output, Sandbox, installed};

/// A folder of Terraform code in a sandbox.
struct Workspace {
    sandbox: Sandbox,
    /// `terraform` or `tofu`.
    program: &'static str,
    /// Which installation: `http` or `aws`.
    provider: &'static str,
    env: Vec<(&'static str, String)>,
}

impl Workspace {
    fn command(&self, args: &[&str]) -> Command {
        let home = format!("terraform/{}", self.provider);
        let mut command = self.sandbox.tool(&format!("{home}/bin/{}", self.program));
        command.env("TF_CLI_CONFIG_FILE", installed(&format!("{home}/terraformrc")));
        command.env("TF_INPUT", "0").env("TF_CLI_ARGS", "-no-color").envs(self.env.iter().cloned()).args(args);
        command
    }

    #[track_caller]
    fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }

    #[track_caller]
    fn apply(&self) -> Output {
        self.run(&["apply", "-auto-approve"])
    }

    /// Exits 0 if nothing would change, and 2 otherwise.
    #[track_caller]
    fn plan(&self) -> Output {
        self.run(&["plan", "-detailed-exitcode"])
    }
}
