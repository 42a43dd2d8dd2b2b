//! A running `kafconf serve` or `kafconf up`.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::{Output, Process, Reply, Request, Sandbox, free_ports};

pub struct Service {
    /// To kill, interrupt or freeze it, or to read its output. [`Service::restart`] starts it again.
    pub process: Process,
    pub url: String,
    /// The first admin token.
    pub token: String,
    pub sandbox: Sandbox,
    command: Command,
}

impl Service {
    /// `kafconf serve` with these further arguments, in a new sandbox.
    pub fn serve(args: &[&str]) -> Self {
        Self::start(&Sandbox::new(), &[&["serve"], args].concat(), &[])
    }

    /// Runs `kafconf ARGS --listen ...` and waits until it is ready. With a `--data-dir` of your own, give
    /// `KAFCONF_ADMIN_TOKEN` in `env`.
    pub fn start(sandbox: &Sandbox, args: &[&str], env: &[(&str, &str)]) -> Self {
        let address = format!("127.0.0.1:{}", free_ports(1));
        let mut command = sandbox.command(args);
        command.args(["--listen", &address]).envs(env.iter().copied());
        let process = launch(&mut command);
        let token = match env.iter().find(|(name, _)| *name == "KAFCONF_ADMIN_TOKEN") {
            Some((_, token)) => (*token).to_owned(),
            None => fs::read_to_string(sandbox.data_dir().join("admin-token")).unwrap().trim().to_owned(),
        };
        let url = format!("{}://{address}", if args.contains(&"--tls-cert") { "https" } else { "http" });
        Self { process, url, token, sandbox: sandbox.clone(), command }
    }

    /// Kills it if it still runs, and starts it again on the same data and port.
    pub fn restart(&mut self) {
        self.process.kill();
        self.process = launch(&mut self.command);
    }

    /// The binary, pointed at this service as its admin.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(args);
        command.env("KAFCONF_URL", &self.url).env("KAFCONF_TOKEN", &self.token);
        let mut own_args = self.command.get_args().skip_while(|arg| *arg != "--tls-cert");
        command.envs(own_args.nth(1).map(|certificate| ("KAFCONF_CA_FILE", self.sandbox.path().join(certificate))));
        command
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }

    /// A request with no token.
    pub fn anonymous(&self, method: &str, path: &str) -> Request {
        Request::new(method, &format!("{}{path}", self.url))
    }

    /// A request as the admin.
    pub fn request(&self, method: &str, path: &str) -> Request {
        self.anonymous(method, path).token(&self.token)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path).send()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.request("POST", path).json(&body).send()
    }
}

fn launch(command: &mut Command) -> Process {
    let is_up = command.get_args().next().is_some_and(|first| first == "up");
    let mut process = Process::spawn(command);
    process.wait_for_text(if is_up { "Ctrl-C stops it all" } else { "The admin token is" });
    process
}
