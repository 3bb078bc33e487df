# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 5s

tests:
  - name: failing calls alert after 30 s, but not in a search or below 1%
    interval: 5s
    input_series:
      - {series: 'rpclab_requests_total{target="bad",role="run",outcome="ok"}', values: 0+950x30}
      - {series: 'rpclab_requests_total{target="bad",role="run",outcome="failed"}', values: 0+30x30}
      - {series: 'rpclab_requests_total{target="bad",role="run",outcome="unsent"}', values: 0+20x30}
      - {series: 'rpclab_requests_total{target="good",role="run",outcome="ok"}', values: 0+995x30}
      - {series: 'rpclab_requests_total{target="good",role="run",outcome="failed"}', values: 0+5x30}
      - {series: 'rpclab_requests_total{target="bad",role="search",outcome="failed"}', values: 0+500x30}
    alert_rule_test:
      - {eval_time: 20s, alertname: RpclabCallsFailing, exp_alerts: []}
      - eval_time: 1m
        alertname: RpclabCallsFailing
        exp_alerts:
          - exp_labels: {severity: warning, target: bad, role: run}
            exp_annotations: {summary: 5% of the calls to bad fail or go unsent}

  - name: a slow tail alerts
    interval: 5s
    input_series:
      - {series: 'rpclab_latency_seconds_bucket{target="slow",role="run",le="0.067108864"}', values: 0+90x30}
      - {series: 'rpclab_latency_seconds_bucket{target="slow",role="run",le="0.268435456"}', values: 0+100x30}
      - {series: 'rpclab_latency_seconds_bucket{target="slow",role="run",le="+Inf"}', values: 0+100x30}
      - {series: 'rpclab_latency_seconds_bucket{target="quick",role="run",le="0.067108864"}', values: 0+100x30}
      - {series: 'rpclab_latency_seconds_bucket{target="quick",role="run",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 1m
        alertname: RpclabLatencyHigh
        exp_alerts:
          - exp_labels: {severity: warning, target: slow, role: run}
            exp_annotations: {summary: p99 of slow is above 100 ms}

  - name: a result that was scraped once alerts for 15 minutes
    interval: 5s
    input_series:
      - {series: 'rpclab_gate_passed{target="new",gate="p99<+5%"}', values: 0 stale}
      - {series: 'rpclab_gate_passed{target="new",gate="rss<+5%"}', values: 1 stale}
      - {series: 'rpclab_threshold_passed{target="new",threshold="p99<20ms"}', values: 0 stale}
      - {series: 'rpclab_threshold_passed{target="old",threshold="p99<20ms"}', values: 1 stale}
      - {series: 'rpclab_cost_per_month{target="new"}', values: 1200 stale}
      - {series: 'rpclab_cost_per_month{target="old"}', values: 800 stale}
      - {series: 'rpclab_warnings_total{target="new",role="saturation",code="generator-saturated"}', values: 2 stale}
      - {series: 'rpclab_warnings_total{target="old",role="saturation",code="shared-cores"}', values: 2 stale}
      - {series: 'rpclab_result_complete{instance="cut"}', values: 0 stale}
      - {series: 'rpclab_result_complete{instance="whole"}', values: 1 stale}
    alert_rule_test:
      - eval_time: 10m
        alertname: RpclabGateFailed
        exp_alerts:
          - exp_labels: {severity: critical, target: new, gate: p99<+5%}
            exp_annotations: {summary: new failed the gate p99<+5%}
      - {eval_time: 16m, alertname: RpclabGateFailed, exp_alerts: []}
      - eval_time: 10m
        alertname: RpclabThresholdMissed
        exp_alerts:
          - exp_labels: {severity: critical, target: new, threshold: p99<20ms}
            exp_annotations: {summary: new missed the threshold p99<20ms}
      - eval_time: 10m
        alertname: RpclabOverBudget
        exp_alerts:
          - exp_labels: {severity: warning, target: new}
            exp_annotations: {summary: new would cost 1200 a month}
      - eval_time: 10m
        alertname: RpclabGeneratorSaturated
        exp_alerts:
          - exp_labels: {severity: info, target: new, role: saturation, code: generator-saturated}
            exp_annotations: {summary: "The generator limited new, whose throughput is only a lower bound"}
      - eval_time: 10m
        alertname: RpclabIncomplete
        exp_alerts:
          - exp_labels: {severity: warning, instance: cut}
            exp_annotations: {summary: A run ended before its last trial}
