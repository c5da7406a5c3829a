# For promtool test rules. The series have a value a minute.
rule_files: [rules.json]
tests:
  - name: a healthy gate on which one replica is down and two answers were slow
    interval: 1m
    input_series:
      - {series: 'up{job="subgate", pod="a"}', values: 1+0x40}
      - {series: 'up{job="subgate", pod="b"}', values: 0+0x40}
      - {series: subgate_policy_valid, values: 1+0x40}
      - {series: 'subgate_stalled_subscriptions{verdict="waiting"}', values: 0+0x20 1+0x19}
      - {series: 'subgate_admission_duration_seconds_count{webhook="validate"}', values: 0+0x20 4+0x19}
      - {series: 'subgate_admission_duration_seconds_bucket{webhook="validate", le="7"}', values: 0+0x20 2+0x19}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="validate.subgate.io"}', values: 7+0x40}
      - {series: 'apiserver_admission_webhook_rejection_count{name="validate.subgate.io", error_type="no_error"}', values: 0+1x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 40m, exp_samples: []}

  - name: a busy gate on which one answer in twenty is slow
    interval: 1m
    input_series:
      - {series: 'up{job="subgate"}', values: 1+0x40}
      - {series: 'subgate_admission_duration_seconds_count{webhook="validate"}', values: 0+20x40}
      - {series: 'subgate_admission_duration_seconds_bucket{webhook="validate", le="7"}', values: 0+19x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 40m, exp_samples: []}

  - name: everything is wrong
    interval: 1m
    input_series:
      - {series: 'up{job="subgate"}', values: 0+0x40}
      - {series: subgate_policy_valid, values: 0+0x40}
      - {series: 'subgate_stalled_subscriptions{verdict="broken"}', values: 2+0x40}
      - {series: 'subgate_admission_duration_seconds_count{webhook="validate"}', values: 0+5x40}
      # Prometheus 3 writes the bound this way.
      - {series: 'subgate_admission_duration_seconds_bucket{webhook="validate", le="7.0"}', values: 0+4x40}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="validate.subgate.io"}', values: 0+1x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="SubgateDown"}', value: 1}
          - {labels: '{alertname="SubgateUnreachable"}', value: 1}
          - {labels: '{alertname="SubgatePolicyInvalid"}', value: 1}
          - {labels: '{alertname="SubgateSlow"}', value: 1}
          - {labels: '{alertname="SubgateSubscriptionsStalled"}', value: 1}

  - name: the API server cannot call a gate that fails closed
    interval: 1m
    input_series:
      - {series: 'up{job="subgate"}', values: 1+0x40}
      - {series: 'apiserver_admission_webhook_rejection_count{name="validate.subgate.io", error_type="calling_webhook_error"}', values: 0+1x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SubgateUnreachable"}', value: 1}]

  - name: the first call that fails open, for which the API server had no series before
    interval: 1m
    input_series:
      - {series: 'up{job="subgate"}', values: 1+0x60}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="validate.subgate.io"}', values: _x35 1+0x25}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SubgateUnreachable"}', value: 1}]
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 60m, exp_samples: []}
