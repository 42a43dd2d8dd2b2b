//! The aws provider, unchanged, against `/msk`.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::Workspace;
use crate::support::{Output, Sandbox, Service, repository};

#[test]
#[ignore = "long: installs the aws provider (1.3 GB), which is slow to start"]
fn aws_msk_configuration_goes_through_its_whole_life() {
    Output::of(Command::new(repository("tests/setup/terraform.sh")).arg("aws")).ok();
    let service = Service::serve(&[]);
    let keys = service.post("/v1/tokens", json!({"name": "terraform", "role": "editor", "aws": true})).json();
    let key = |member: &str| keys[member].as_str().unwrap().to_owned();
    let env = vec![("AWS_ACCESS_KEY_ID", key("access_key_id")), ("AWS_SECRET_ACCESS_KEY", key("secret_access_key"))];
    let terraform = Workspace { sandbox: Sandbox::new(), program: "tofu", provider: "aws", env };
    let wants = |arguments: &str, more: &str| {
        let code = format!(
            r#"provider "aws" {{
              region = "us-east-1"
              skip_credentials_validation = true
              skip_metadata_api_check = true
              skip_requesting_account_id = true
              endpoints {{ kafka = "{}/msk" }}
            }}
            resource "aws_msk_configuration" "main" {{
              name = "main"
              kafka_versions = ["3.9.x.kraft", "3.6.0"]
              {arguments}
            }}
            {more}"#,
            service.url
        );
        terraform.sandbox.write("main.tf", code);
    };
    let latest = || service.get("/v1/configurations/main/revisions/latest");

    wants("description = \"first\"\nserver_properties = \"num.partitions = 4\\n\"", "");
    terraform.run(&["init"]).ok();
    terraform.apply().ok();
    assert_eq!(latest().json()["properties"], "num.partitions = 4\n");
    terraform.plan().exits(0);

    wants(r#"server_properties = "num.partitions = zero""#, "");
    terraform.apply().exits(1).says("BadRequestException").says("num.partitions");
    let output = r#"data "aws_msk_configuration" "main" { name = aws_msk_configuration.main.name }
        output "arn" { value = data.aws_msk_configuration.main.arn }"#;
    wants(r#"server_properties = "num.partitions = 5""#, output);
    terraform.apply().ok();
    assert_eq!(latest().json()["revision"], 2);

    let arn = terraform.run(&["output", "-raw", "arn"]).ok().stdout;
    fs::remove_file(terraform.sandbox.path().join("terraform.tfstate")).unwrap();
    wants(r#"server_properties = "num.partitions = 5""#, "");
    terraform.run(&["import", "aws_msk_configuration.main", &arn]).ok();
    terraform.plan().exits(0);

    terraform.run(&["destroy", "-auto-approve"]).ok();
    assert_eq!(latest().status, 404);
}
