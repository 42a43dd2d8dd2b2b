# All ten alerts fire in the first case. None does in the second, a healthy cluster in mid-rollout.
rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="kafconf", instance="a"}', values: 0+0x20 }
      - { series: 'kafconf_http_requests_total{status="500"}', values: 0+1x20 }
      - { series: 'kafconf_rollouts{cluster="sick", state="paused"}', values: 1+0x20 }
      - { series: 'kafconf_rollouts{cluster="left", state="failed"}', values: 1+0x20 }
      - { series: 'kafconf_drift_keys{cluster="left"}', values: 2+0x20 }
      - { series: 'kafconf_next_start{cluster="left", kind="unbootable_base"}', values: 1+0x20 }
      - { series: 'kafconf_agent_up{cluster="sick", node="2"}', values: 0+0x20 }
      - { series: 'kafconf_certificate_expiry_timestamp_seconds{cluster="sick", node="2"}', values: 86400+0x20 }
      - { series: 'kafconf_partitions{cluster="sick", condition="offline"}', values: 3+0x20 }
      - { series: 'kafconf_partitions{cluster="sick", condition="under_replicated"}', values: 3+0x20 }
    promql_expr_test:
      - { expr: 'count(count by (alertname) (ALERTS{alertstate="firing"}))', eval_time: 20m, exp_samples: [{ value: 10 }] }

  - interval: 1m
    input_series:
      - { series: 'up{job="kafconf", instance="a"}', values: 0+0x20 }
      - { series: 'up{job="kafconf", instance="b"}', values: 1+0x20 }
      - { series: 'kafconf_http_requests_total{status="503"}', values: 0+1x20 }
      - { series: 'kafconf_rollouts{cluster="busy", state="running"}', values: 1+0x20 }
      - { series: 'kafconf_rollouts{cluster="busy", state="failed"}', values: 0+0x20 }
      - { series: 'kafconf_drift_keys{cluster="busy"}', values: 2+0x20 }
      - { series: 'kafconf_next_start{cluster="busy", kind="harmless_edit"}', values: 1+0x20 }
      - { series: 'kafconf_agent_up{cluster="busy", node="2"}', values: 1+0x20 }
      - { series: 'kafconf_agent_up{cluster="busy", node="3"}', values: 0+0x20 }
      - { series: 'kafconf_node_cordoned{cluster="busy", node="3"}', values: 1+0x20 }
      - { series: 'kafconf_certificate_expiry_timestamp_seconds{cluster="busy", node="2"}', values: 9000000+0x20 }
      - { series: 'kafconf_partitions{cluster="busy", condition="offline"}', values: 0+0x20 }
      - { series: 'kafconf_partitions{cluster="busy", condition="under_replicated"}', values: 3+0x20 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 20m, exp_samples: [] }
