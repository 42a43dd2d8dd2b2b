"""The main job, through a client that openapi-python-client has made from the service's own spec.

Usage: main_job.py URL TOKEN, with the generated package `kafconf_client` on the path.
"""

import sys

from kafconf_client import AuthenticatedClient, models
from kafconf_client.api.clusters import get_cluster, get_drift
from kafconf_client.api.configurations import create_revision, get_revision, list_revisions, validate
from kafconf_client.api.rollouts import get_rollout, plan, start_rollout

TEXT = "log.retention.ms=86400000\n"

client = AuthenticatedClient(base_url=sys.argv[1], token=sys.argv[2], raise_on_unexpected_status=True)

checked = validate.sync(client=client, body=models.ValidateRequest(properties="replica.lag.time.max.ms=30001"))
assert isinstance(checked, models.Validation) and not checked.valid
assert checked.findings[0].rule == "out-of-range"

for text in ["num.partitions=1\n", TEXT]:
    stored = create_revision.sync("main", client=client, body=models.NewRevision(properties=text))
    assert isinstance(stored, models.StoredRevision) and stored.created
revision = get_revision.sync("main", "latest", client=client)
assert isinstance(revision, models.RevisionBody) and (revision.revision, revision.properties) == (2, TEXT)
page = list_revisions.sync("main", client=client, limit=1)
assert page and not isinstance(page, models.Problem) and page.next_cursor
page = list_revisions.sync("main", client=client, limit=1, cursor=page.next_cursor)
assert page and not isinstance(page, models.Problem) and page.next_cursor is None

planned = plan.sync("local", client=client, body=models.PlanRequest(configuration="main"))
assert isinstance(planned, models.Plan)
assert [(change.key, change.to) for change in planned.changes] == [("log.retention.ms", "86400000")]

request = models.RolloutRequest(configuration="main", plan_id=planned.plan_id, bake_seconds=0)
refusal = start_rollout.sync("local", client=client, body=request)
assert isinstance(refusal, models.Problem) and refusal.code == "risks-not-accepted"
request.accept = [risk.code for risk in planned.risks]
rollout = start_rollout.sync("local", client=client, body=request)
assert isinstance(rollout, models.Rollout)
rollout = get_rollout.sync(rollout.id, client=client, wait=60)
assert isinstance(rollout, models.Rollout) and rollout.state == "succeeded"

cluster = get_cluster.sync("local", client=client)
assert isinstance(cluster, models.Cluster) and cluster.converged
drift = get_drift.sync("local", client=client)
assert isinstance(drift, models.DriftReport) and drift.drift == []
print(rollout.id)
