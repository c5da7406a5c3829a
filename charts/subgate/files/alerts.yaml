apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: subgate
  namespace: subgate-system
spec:
  groups:
    - name: subgate
      rules:
        - alert: SubgateDown
          expr: absent(up{job="subgate"} == 1)
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: No subgate replica is up.
            description: Subscriptions are admitted unchecked or, with fail-closed, refused. Look at the gate's pods.
        - alert: SubgateUnreachable
          expr: |-
            sum(increase(apiserver_admission_webhook_fail_open_count{name="validate.subgate.io"}[10m])) > 0
            or sum(increase(apiserver_admission_webhook_rejection_count{name="validate.subgate.io", error_type="calling_webhook_error"}[10m])) > 0
          labels: {severity: warning}
          annotations:
            summary: The API server's calls to subgate are failing.
            description: Check the webhook's caBundle, and that the control plane can reach port 9443 of the gate's pods.
        - alert: SubgatePolicyInvalid
          expr: min(subgate_policy_valid) == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: subgate cannot use its GatePolicy.
            description: Running replicas keep their last good policy, which a restart loses. The gate's log names the field.
        - alert: SubgateSlow
          expr: |-
            histogram_quantile(0.9, sum by (le) (rate(subgate_admission_duration_seconds_bucket{webhook="validate"}[30m]))) > 8
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: subgate takes over 8 seconds for one answer in ten.
            description: A catalog or registry is slow. subgate_catalog_errors_total and subgate_registry_errors_total give the causes.
        - alert: SubgateSubscriptionsStalled
          expr: max by (verdict) (subgate_stalled_subscriptions{verdict=~"broken|waiting"}) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} Subscriptions are {{ $labels.verdict }} and have not installed."
            description: Run kubectl subgate audit -A to see which, and why.
