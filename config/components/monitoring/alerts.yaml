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
          # The API server's series first appear at 1, which is no increase.
          expr: |-
            count(
              increase(apiserver_admission_webhook_fail_open_count{name="validate.subgate.io"}[10m]) > 0
              or increase(apiserver_admission_webhook_rejection_count{name="validate.subgate.io", error_type="calling_webhook_error"}[10m]) > 0
              or (apiserver_admission_webhook_fail_open_count{name="validate.subgate.io"}
                unless apiserver_admission_webhook_fail_open_count offset 10m)
              or (apiserver_admission_webhook_rejection_count{name="validate.subgate.io", error_type="calling_webhook_error"}
                unless apiserver_admission_webhook_rejection_count offset 10m)
            )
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
            description: The policy holds without its unusable entries. The gate logs which they are.
        - alert: SubgateSlow
          expr: |-
            (
              sum(increase(subgate_admission_duration_seconds_count{webhook="validate"}[30m]))
              - sum(increase(subgate_admission_duration_seconds_bucket{webhook="validate", le=~"7|7.0"}[30m]))
            ) > clamp_min(0.1 * sum(increase(subgate_admission_duration_seconds_count{webhook="validate"}[30m])), 2.5)
          labels: {severity: warning}
          annotations:
            summary: subgate takes over 7 seconds for more than one answer in ten.
            description: A catalog or registry is slow. subgate_catalog_errors_total and subgate_registry_errors_total give the causes.
        - alert: SubgateSubscriptionsStalled
          expr: max by (verdict) (subgate_stalled_subscriptions{verdict=~"broken|waiting"}) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} Subscriptions are {{ $labels.verdict }} and have not installed."
            description: Run kubectl subgate audit -A to see which, and why.
