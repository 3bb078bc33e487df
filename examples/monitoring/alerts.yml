# The limits are examples. rpclab's page goes when it exits, so the rules on a result look back 15 minutes.
groups:
  - name: rpclab-live
    rules:
      - alert: RpclabCallsFailing
        # A search for a capacity overloads its server on purpose.
        expr: |
          sum without (outcome) (rate(rpclab_requests_total{outcome!="ok", role!="search"}[30s]))
            / sum without (outcome) (rate(rpclab_requests_total{role!="search"}[30s])) > 0.01
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.target }} fail or go unsent"

      - alert: RpclabLatencyHigh
        expr: histogram_quantile(0.99, rate(rpclab_latency_seconds_bucket{role=~"run|latency"}[30s])) > 0.1
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "p99 of {{ $labels.target }} is above 100 ms"

  - name: rpclab-result
    rules:
      - alert: RpclabGateFailed
        expr: last_over_time(rpclab_gate_passed[15m]) == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} failed the gate {{ $labels.gate }}"

      - alert: RpclabThresholdMissed
        expr: last_over_time(rpclab_threshold_passed[15m]) == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} missed the threshold {{ $labels.threshold }}"

      - alert: RpclabOverBudget
        expr: last_over_time(rpclab_cost_per_month[15m]) > 1000
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} would cost {{ $value | printf \"%.0f\" }} a month"

      - alert: RpclabGeneratorSaturated
        expr: last_over_time(rpclab_warnings_total{code="generator-saturated", role!="search"}[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "The generator limited {{ $labels.target }}, whose throughput is only a lower bound"

      - alert: RpclabIncomplete
        expr: last_over_time(rpclab_result_complete[15m]) == 0
        labels: {severity: warning}
        annotations:
          summary: "A run ended before its last trial"
