# A rule file for any Prometheus. The chart puts its own namespace in the selectors.
groups:
  - name: closeknit
    rules:
      - alert: CloseknitDown
        expr: absent(closeknit_gpus{namespace="closeknit"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No binder follows the cluster.
          description: None leads or watches, or none can be scraped. See the pods and logs in {{ $labels.namespace }}.
      - alert: CloseknitNotReady
        expr: closeknit_ready{namespace="closeknit"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A binder cannot keep up with the API server.
          description: Its watches are broken or refused, so it places nothing. Its log says which.
      - alert: CloseknitSteersNothing
        expr: max by (namespace) (closeknit_webhook_unreached{namespace="closeknit"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The API server cannot call the webhook, so new pods get no gate.
          description: kube-scheduler places them alone. A firewall or a NetworkPolicy may be in the way.
      - alert: CloseknitErrors
        expr: increase(closeknit_errors_total{namespace="closeknit"}[10m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: A binder keeps failing.
          description: Each error is in its log.
      - alert: CloseknitBindingsFail
        expr: sum by (namespace) (increase(closeknit_commits_total{namespace="closeknit", outcome!="bound"}[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Gangs keep being rolled back.
          description: Their FailedBinding Events say why, such as an admission webhook or another scheduler.
      - alert: CloseknitGangPartlyBound
        expr: max by (namespace) (closeknit_partly_bound_gangs{namespace="closeknit"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A gang is half started, and has not been released.
          description: Look for FailedEviction Events. A disruption budget may keep its pods.
      - alert: CloseknitGangBroken
        expr: max by (namespace) (closeknit_broken_gangs{namespace="closeknit"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Gangs that have lost a member hold their other nodes.
          description: "{{ $value }} are neither mended nor released. Look for FailedEviction Events, and for lost nodes."
      - alert: CloseknitLongWait
        expr: max by (namespace, reason) (closeknit_oldest_wait_seconds{namespace="closeknit", reason!~"hold|quota"}) > 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A gang has waited for more than a day.
          description: "{{ $value | humanizeDuration }}, with the reason {{ $labels.reason }}. The live map names it."
      - alert: CloseknitEvictionBudgetSpent
        expr: >-
          max by (namespace) (closeknit_waiting_gangs_by_reason{namespace="closeknit", reason="evictions"}) > 0
          and max by (namespace) (closeknit_eviction_budget_pods{namespace="closeknit", kind="limit"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Gangs wait only for the hourly budget of evictions.
          description: Raise binder.evictionsPerHour if they should not.
      - alert: CloseknitGpusIdle
        expr: >-
          sum by (namespace) (closeknit_gpus{namespace="closeknit", state=~"held|reserved"})
          / sum by (namespace) (closeknit_gpus{namespace="closeknit", state!="out_of_service"}) > 0.25
        for: 2h
        labels: {severity: info}
        annotations:
          summary: Many GPUs stand idle for gangs that do not start.
          description: "{{ $value | humanizePercentage }} are held or reserved. The live map says for whom."
