//! The ARN of an MSK cluster.

use std::{fmt, str::FromStr};

use crate::Error;

/// `arn:PARTITION:kafka:REGION:ACCOUNT:cluster/NAME/ID`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterArn {
    text: String,
    region: String,
    name: String,
    id: String,
}

impl ClusterArn {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn region(&self) -> &str {
        &self.region
    }

    /// How the names of the MSK configurations that we keep for this cluster begin. A generation number follows.
    /// The start of the id tells apart two clusters that had the same name.
    pub(crate) fn configuration_prefix(&self) -> String {
        let id: String = self.id.chars().filter(char::is_ascii_alphanumeric).take(8).collect();
        let name: String = self.name.replace('_', "-").chars().take(64).collect();
        format!("kafconf-{name}-{id}-")
    }
}

impl FromStr for ClusterArn {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_word = |part: &str| {
            !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
        };
        if let ["arn", partition, "kafka", region, account, resource] = text.split(':').collect::<Vec<_>>()[..]
            && let ["cluster", name, id] = resource.split('/').collect::<Vec<_>>()[..]
            && [partition, region, account, name, id].into_iter().all(is_word)
        {
            return Ok(Self { text: text.into(), region: region.into(), name: name.into(), id: id.into() });
        }
        Err(Error::Unusable(format!(
            "{text:?} is not the ARN of an MSK cluster, which reads arn:aws:kafka:REGION:ACCOUNT:cluster/NAME/ID; \
             `aws kafka list-clusters-v2` shows yours"
        )))
    }
}

impl fmt::Display for ClusterArn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_region_and_a_name_that_msk_accepts() {
        let arn: ClusterArn =
            "arn:aws-cn:kafka:cn-north-1:123456789012:cluster/my_orders/0a1b-2c3d-4e-7".parse().unwrap();
        assert_eq!(arn.region(), "cn-north-1");
        assert_eq!(arn.configuration_prefix(), "kafconf-my-orders-0a1b2c3d-");
    }

    #[test]
    fn refuses_anything_else() {
        for text in [
            "",
            "orders",
            "arn:aws:kafka:us-east-1:123456789012:configuration/orders/abc-2",
            "arn:aws:s3:us-east-1:123456789012:cluster/orders/abc-2",
            "arn:aws:kafka::123456789012:cluster/orders/abc-2",
            "arn:aws:kafka:example.org/:123456789012:cluster/orders/abc-2",
            "arn:aws:kafka:us-east-1:123456789012:cluster/orders",
        ] {
            let error = text.parse::<ClusterArn>().unwrap_err();
            assert!(error.to_string().contains("cluster/NAME/ID"), "{text}");
        }
    }
}
