//! An existing, secured cluster: one real broker with an authorizer and a listener for each way in.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{KafkaTurn, Output, Process, Sandbox, Service, Witness, bundled_kafka, free_ports, wait_until};

pub const PASSWORD: &str = "pa55-w0rd";
const TRUST: &str = "ssl.truststore.location=ca.pem\nssl.truststore.type=PEM\n";
const DAY_MS: u64 = 24 * 3600 * 1000;

/// In the order of their ports.
#[derive(Clone, Copy)]
pub enum Listener {
    Open,
    Controller,
    Tls,
    MutualTls,
    Sasl,
    /// Advertises the next port, where nothing listens.
    Misadvertised,
    Nowhere,
}

pub struct Secured {
    pub service: Service,
    pub kafka: Witness,
    first_port: u16,
    _broker: Process,
    _turn: KafkaTurn,
}

impl Secured {
    pub fn start() -> Self {
        let turn = KafkaTurn::take();
        let sandbox = Sandbox::new();
        for (name, issuer) in [("ca", None), ("stranger", None), ("broker", Some("ca")), ("client", Some("ca"))] {
            sandbox.certificate(name, issuer);
        }
        let first_port = free_ports(Listener::Nowhere as u16 + 1);
        sandbox.write("server.properties", broker_file(first_port));
        let java = |args: &[&str]| {
            let release = bundled_kafka();
            let mut java = Command::new(&release.java);
            java.args(["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp"]).arg(release.libs.join("*"));
            java.args(args).current_dir(sandbox.path());
            java
        };
        let mut format = java(&["kafka.tools.StorageTool", "format", "-c", "server.properties"]);
        format.args(["-t", "c2VjdXJlZC1jbHVzdGVyMQ"]);
        for (bits, user) in [(256, "admin"), (512, "admin"), (512, "least")] {
            format.args(["--add-scram", &format!("SCRAM-SHA-{bits}=[name={user},password={PASSWORD}]")]);
        }
        Output::of(&mut format).ok();
        let mut broker = Process::spawn(&mut java(&["kafka.Kafka", "server.properties"]));
        let service = Service::start(&sandbox, &["serve"], &[("AWS_REGION", "eu-west-1")]);
        broker.wait_for_text("Kafka Server started");
        let kafka = Witness::new(&format!("127.0.0.1:{first_port}"), &[]);
        Self { service, kafka, first_port, _broker: broker, _turn: turn }
    }

    pub fn address(&self, listener: Listener) -> String {
        format!("127.0.0.1:{}", self.first_port + listener as u16)
    }

    /// `cluster add c`, whose output never holds the password.
    pub fn add(&self, address: &str, properties: &str) -> Output {
        self.service.sandbox.write("client.properties", properties);
        let args = ["cluster", "add", "c", "--bootstrap", address, "--command-config", "client.properties"];
        let output = self.service.run(&args);
        assert!(!output.text().contains(PASSWORD), "{}", output.text());
        output
    }

    #[track_caller]
    fn lets_in(&self, address: &str, properties: &str) {
        self.add(address, properties).ok();
        let cluster = self.service.get("/v1/clusters/c").has_status(200);
        assert_eq!(cluster.json()["nodes"][0]["ready"], true, "{}", cluster.text());
        assert!(!cluster.text().contains(PASSWORD));
        self.service.request("DELETE", "/v1/clusters/c").send().has_status(204);
    }

    #[track_caller]
    fn refuses(&self, address: &str, properties: &str, words: &str) {
        let output = self.add(address, properties).says(words);
        assert_ne!(output.code, 0, "{}", output.text());
    }

    /// Gives the user `least` the ACLs that the manual lists.
    pub fn grant_least_acls(&self) {
        for (operation, kind, name) in [
            ("ALTER", "CLUSTER", "kafka-cluster"),
            ("ALTER_CONFIGS", "CLUSTER", "kafka-cluster"),
            ("DESCRIBE", "TOPIC", "*"),
            ("DESCRIBE_CONFIGS", "TOPIC", "*"),
            ("DESCRIBE", "GROUP", "*"),
        ] {
            self.kafka.acl("User:least", true, operation, kind, name);
        }
    }

    fn plan(&self, properties: &str) -> Value {
        let body = json!({"configuration": "main", "properties": properties});
        self.service.post("/v1/clusters/c/plan", body).has_status(200).json()
    }
}

fn broker_file(port: u16) -> String {
    let names = ["OPEN", "CONTROLLER", "TLS", "MUTUAL", "SASL", "LOST"];
    let listeners: Vec<_> = names.iter().zip(port..).map(|(name, port)| format!("{name}://127.0.0.1:{port}")).collect();
    let listeners = listeners.join(",");
    let [controller, lost, nowhere] =
        [Listener::Controller, Listener::Misadvertised, Listener::Nowhere].map(|listener| port + listener as u16);
    let advertised = listeners.replace(&format!(":{lost}"), &format!(":{nowhere}"));
    let modules = "org.apache.kafka.common.security";
    format!(
        "node.id=1\nprocess.roles=broker,controller\nlog.dirs=data\noffsets.topic.replication.factor=1\n\
         offsets.topic.num.partitions=1\n\
         controller.quorum.voters=1@127.0.0.1:{controller}\ncontroller.listener.names=CONTROLLER\n\
         listeners={listeners}\nadvertised.listeners={advertised}\ninter.broker.listener.name=OPEN\n\
         listener.security.protocol.map=OPEN:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL,LOST:PLAINTEXT\n\
         ssl.keystore.type=PEM\nssl.keystore.location=broker-store.pem\n{TRUST}\
         listener.name.mutual.ssl.client.auth=required\n\
         sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER\n\
         listener.name.sasl.plain.sasl.jaas.config={modules}.plain.PlainLoginModule required \
         user_admin=\"{PASSWORD}\" user_nobody=\"{PASSWORD}\";\n\
         listener.name.sasl.scram-sha-256.sasl.jaas.config={modules}.scram.ScramLoginModule required;\n\
         listener.name.sasl.scram-sha-512.sasl.jaas.config={modules}.scram.ScramLoginModule required;\n\
         listener.name.sasl.oauthbearer.sasl.jaas.config={modules}.oauthbearer.OAuthBearerLoginModule required \
         unsecuredLoginStringClaim_sub=\"broker\";\n\
         authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer\n\
         super.users=User:ANONYMOUS;User:admin;User:CN=client\n"
    )
}

pub fn sasl(mechanism: &str, user: &str, password: &str) -> String {
    format!(
        "security.protocol=SASL_SSL\n{TRUST}sasl.mechanism={mechanism}\n\
         sasl.jaas.config=a.LoginModule required username=\"{user}\" password=\"{password}\";\n"
    )
}

#[test]
fn a_secured_cluster_is_adopted_and_each_failure_has_its_message() {
    let cluster = Secured::start();
    tls(&cluster);
    stores(&cluster);
    sign_in(&cluster);
    wrong_listeners(&cluster);
    least_acls(&cluster);
    let log = cluster.service.process.output().text() + &cluster.service.get("/v1/audit").text();
    assert!(!log.contains(PASSWORD), "{log}");
}

fn tls(cluster: &Secured) {
    let (tls, mutual) = (cluster.address(Listener::Tls), cluster.address(Listener::MutualTls));
    let trusting = |file: &str| format!("security.protocol=SSL\nssl.truststore.location={file}\n");
    cluster.lets_in(&tls, &trusting("ca.pem"));
    cluster.lets_in(&tls, &trusting("broker.pem"));
    cluster.refuses(&tls, &trusting("stranger.pem"), "is not trusted");

    let by_name = tls.replace("127.0.0.1", "localhost");
    let unchecked = "ssl.endpoint.identification.algorithm=\n";
    cluster.refuses(&by_name, &trusting("ca.pem"), "does not list that host");
    cluster.lets_in(&by_name, &(trusting("ca.pem") + unchecked));
    cluster.refuses(&by_name, &(trusting("stranger.pem") + unchecked), "is not trusted");

    cluster.refuses(&mutual, &trusting("ca.pem"), "demands a client certificate");
    cluster.lets_in(&mutual, &(trusting("ca.pem") + "ssl.keystore.location=client-store.pem\n"));
}

/// The stores are made by Java's and OpenSSL's own tools.
fn stores(cluster: &Secured) {
    cluster.service.sandbox.shell(&format!(
        "set -e; keytool='keytool -J-XX:TieredStopAtLevel=1 -noprompt'
        openssl pkcs12 -export -in client-store.pem -name client -out key.p12 -passout pass:{PASSWORD}
        $keytool -importkeystore -srckeystore key.p12 -srcstorepass {PASSWORD} -srcalias client \\
            -destkeystore key.jks -deststoretype JKS -deststorepass {PASSWORD} -destkeypass other-{PASSWORD}
        $keytool -importcert -file ca.pem -keystore trust.jks -storetype JKS -storepass {PASSWORD}
        $keytool -importcert -file ca.pem -keystore trust.p12 -storetype PKCS12 -storepass {PASSWORD}
        openssl pkcs8 -topk8 -in client.key -passout pass:{PASSWORD} | cat - client-chain.pem >locked.pem"
    ));
    let mutual = cluster.address(Listener::MutualTls);
    let using = |kind: &str| {
        format!(
            "security.protocol=SSL\nssl.truststore.location=trust.{kind}\nssl.truststore.password={PASSWORD}\n\
             ssl.keystore.location=key.{kind}\nssl.keystore.password={PASSWORD}\n"
        )
    };
    cluster.lets_in(&mutual, &using("p12"));
    cluster.lets_in(&mutual, &format!("{}ssl.key.password=other-{PASSWORD}", using("jks")));
    cluster.refuses(&mutual, &using("jks"), "`ssl.key.password` does not open the key in key.jks");
    for kind in ["p12", "jks"] {
        let wrong = using(kind) + "ssl.truststore.password=wrong";
        cluster.refuses(&mutual, &wrong, &format!("`ssl.truststore.password` does not open trust.{kind}"));
    }
    let locked = using("p12") + "ssl.keystore.location=locked.pem";
    cluster.refuses(&mutual, &locked, "openssl pkcs12 -export -in 'locked.pem' -out kafconf.p12");
}

fn sign_in(cluster: &Secured) {
    let address = cluster.address(Listener::Sasl);
    for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] {
        cluster.lets_in(&address, &sasl(mechanism, "admin", PASSWORD));
        cluster.refuses(
            &address,
            &sasl(mechanism, "admin", &format!("{PASSWORD}!")),
            "Check the user name and password",
        );
    }
    cluster.refuses(&address, &sasl("PLAIN", "nobody", PASSWORD), "an ACL for DescribeConfigs on the cluster");
    // Only MSK can accept an IAM token. Apache Kafka shows that it arrives well formed, and is then judged.
    cluster.refuses(&address, &sasl("AWS_MSK_IAM", "", ""), "invalid_token");
}

fn wrong_listeners(cluster: &Secured) {
    let tls_only = format!("security.protocol=SSL\n{TRUST}");
    cluster.refuses(&cluster.address(Listener::Tls), "", "expects TLS");
    cluster.refuses(&cluster.address(Listener::Open), &tls_only, "If the listener has no TLS");
    cluster.refuses(&cluster.address(Listener::Sasl), &tls_only, "If the listener uses SASL");
    cluster.refuses(&cluster.address(Listener::Tls), &sasl("PLAIN", "admin", PASSWORD), "does not use SASL");
    cluster.refuses(&cluster.address(Listener::Controller), "", "is a controller");
    let nowhere = cluster.address(Listener::Nowhere);
    cluster.refuses(&cluster.address(Listener::Misadvertised), "", &format!("node 1 advertises {nowhere}"));

    // A cluster that is only down can be added.
    cluster.add(&nowhere, "").ok();
    cluster.service.run(&["cluster", "show", "c"]).says(&format!("cannot connect to {nowhere}"));
    cluster.service.run(&["cluster", "remove", "c"]).ok();
}

/// The ACLs that the manual lists are enough, and a topic that they hide stops a plan.
fn least_acls(cluster: &Secured) {
    let kafka = &cluster.kafka;
    cluster.grant_least_acls();
    kafka.create_topic("orders", 1, 1, &[]);
    kafka.produce("orders", 10, 2 * DAY_MS);
    kafka.commit("billing", "orders", 0, 4);
    cluster.add(&cluster.address(Listener::Sasl), &sasl("SCRAM-SHA-512", "least", PASSWORD)).ok();

    let shorter = "log.retention.hours=24";
    let plan = cluster.plan(shorter);
    assert_eq!(plan["blockers"], json!([]));
    let exposure = json!([{"topic": "orders", "records": 10, "groups": [{"group": "billing", "unread": 6}]}]);
    assert_eq!(plan["risks"][0]["exposure"], exposure, "{plan}");
    cluster.service.sandbox.write("live.properties", "compression.type=lz4");
    cluster.service.run(&["apply", "c", "main", "--file", "live.properties", "--yes", "--bake", "0s"]).ok();
    assert_eq!(kafka.value(1, "compression.type").as_deref(), Some("lz4"));

    kafka.acl("User:least", false, "DESCRIBE", "TOPIC", "orders");
    wait_until("the hidden topic blocks the plan", || cluster.plan(shorter)["blockers"] != json!([]));
    let blocker = &cluster.plan(shorter)["blockers"][0];
    assert_eq!(blocker["code"], "hidden-partitions");
    assert!(blocker.to_string().contains("orders-0"), "{blocker}");
}
