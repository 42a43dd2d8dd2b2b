# Alerts on kafconf's /metrics, scraped as the job `kafconf` with a viewer's token.
# Replicas report the same clusters, hence `max by`.
groups:
  - name: kafconf
    rules:
      - alert: KafconfDown
        expr: absent(up{job="kafconf"} == 1)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No kafconf replica answers. Kafka is unaffected, but a rollout under way stands still.

      - alert: KafconfServerErrors
        # 503 is left out: it also tells Terraform that a rollout still runs.
        expr: sum(rate(kafconf_http_requests_total{status=~"5..", status!="503"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: kafconf keeps failing requests. Its log has the cause under each request id.

      - alert: KafconfRolloutPaused
        expr: max by (cluster) (kafconf_rollouts{state="paused"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The rollout on {{ $labels.cluster }} is paused and holds the cluster. `kafconf rollout list` says why.

      - alert: KafconfRolloutFailed
        expr: max by (cluster) (kafconf_rollouts{state="failed"}) > 0
        labels: { severity: critical }
        annotations:
          summary: The last rollout on {{ $labels.cluster }} failed and was not rolled back.

      - alert: KafconfDrift
        expr: >-
          max by (cluster) (kafconf_drift_keys) > 0
          unless on (cluster) kafconf_rollouts{state=~"pending|running|paused"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.cluster }} differs from its applied revision. See `kafconf drift {{ $labels.cluster }}`."

      - alert: KafconfNextStart
        expr: max by (cluster, kind) (kafconf_next_start{kind!="harmless_edit"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "A restart in {{ $labels.cluster }} would meet {{ $labels.kind }}. See `kafconf drift {{ $labels.cluster }}`."

      - alert: KafconfAgentDown
        expr: max by (cluster, node) (kafconf_agent_up) == 0 unless on (cluster, node) kafconf_node_cordoned > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The agent of node {{ $labels.node }} in {{ $labels.cluster }} is silent, so its file cannot change.

      - alert: KafconfCertificateExpires
        expr: min by (cluster, node, listener) (kafconf_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: >-
            The certificate of {{ $labels.listener }} on node {{ $labels.node }} in {{ $labels.cluster }} expires within
            two weeks. Replace its store and run `kafconf reload-certs {{ $labels.cluster }}`.

      - alert: KafconfPartitionsUnavailable
        expr: max by (cluster, condition) (kafconf_partitions{condition=~"offline|under_min_isr"}) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} partitions of {{ $labels.cluster }} are {{ $labels.condition }}."

      - alert: KafconfPartitionsUnderReplicated
        expr: >-
          max by (cluster) (kafconf_partitions{condition="under_replicated"}) > 0
          unless on (cluster) kafconf_rollouts{state="running"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} partitions of {{ $labels.cluster }} are under-replicated outside a rollout."
