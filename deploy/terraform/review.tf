# What a reviewer reads at plan. A failed check is a warning: it is the one way for a module to print something.

locals {
  review = try(concat(
    [
      for change in local.plan.changes : join("\n", [
        # Where nodes go from or to different values, each pair has a line.
        for variant in try(change.variants, [change]) :
        "  ${change.key}${can(change.variants) ? " on node ${join(", ", variant.nodes)}" : ""}: ${try("${variant.from} ", "(unset) ")}-> ${try("${variant.to} ", "(unset) ")}(${change.method})"
      ])
    ],
    length(local.plan.changes) == 0 ? ["  No setting changes."] : [],
    [for warning in try(local.plan.warnings, []) : "  warning [${warning.code}]: ${warning.message}"],
    [for finding in local.plan.findings : "  ${finding.severity} [${finding.rule}]: ${finding.message}"],
    [
      for signal in try(local.plan.signals, []) :
      "  signal [${signal.signal}${try(" ${signal.name}", "")}] ${signal.watches ? "on" : "off"}: ${signal.summary}${try(". Not seen: ${signal.cannot_see}", "")}"
    ],
    [
      for risk in local.plan.risks :
      "  risk [${risk.code}], ${contains(var.accept, risk.code) ? "accepted" : "NOT in `accept`, so apply will be refused"}: ${risk.message}"
    ],
    [for blocker in local.plan.blockers : "  blocker [${blocker.code}], so apply will be refused: ${blocker.message}"],
  ), [])
}

check "pending_rollout" {
  assert {
    condition     = !try(local.plan.pending, false)
    error_message = join("\n", concat(["Apply rolls ${var.configuration} out to ${var.cluster}:"], local.review))
  }
}

check "superseded" {
  assert {
    condition = !try(local.plan.superseded, false)
    error_message = join(" ", [
      "Somebody else has applied to ${var.cluster} since this module did.",
      try(local.plan.pending, false) ? "The pending rollout replaces their revision: check its changes." : "Their change stays until these properties change.",
      "`kafconf rollout list` shows who.",
    ])
  }
}
