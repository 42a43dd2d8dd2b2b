//! The names given to `--accept`. A newer service has risks that this program does not know, so a name is only a
//! mistake once the service does not know it either.

use kafconf_planner::{Plan, RiskCode};
use kafconf_validator::vocabulary::NewWord;

use crate::failure::Failure;

/// The value parser of `--accept`.
pub fn parse(name: &str) -> Result<RiskCode, String> {
    name.parse().or_else(|mistake| NewWord::new(name).map(RiskCode::Unrecognized).ok_or(mistake))
}

/// Refuses a name that neither this program nor the plan has.
pub fn check_against(plan: &Plan, accept: &[RiskCode]) -> Result<(), Failure> {
    let planned = plan.risk_codes();
    first_mistake(accept.iter().filter(|code| !planned.contains(code))).map_or(Ok(()), Err)
}

/// A command that fails with an unknown name among its risks may have failed for that, or would have later.
pub fn suspect(failure: Failure, accept: &[RiskCode]) -> Failure {
    match first_mistake(accept.iter()) {
        Some(mistake) => {
            let help: Vec<_> = failure.help.into_iter().chain([mistake.message]).collect();
            Failure::usage(failure.message).help(help.join("\n"))
        }
        None => failure,
    }
}

fn first_mistake<'a>(mut codes: impl Iterator<Item = &'a RiskCode>) -> Option<Failure> {
    codes.find_map(|code| code.code().parse::<RiskCode>().err()).map(Failure::usage)
}
