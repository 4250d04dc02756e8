# Prometheus alert rules. They expect the replicas to be scraped under the job name logitd, and any that only
# run fits under logitd-fitting.
groups:
  - name: logitd-service
    rules:
      # A pod that is gone has no series at all.
      - alert: LogitdAllReplicasGone
        expr: absent(up{job="logitd"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica answers.
          action: Check that its pods are running, and that Prometheus has a read key.
      - alert: LogitdReplicaDown
        expr: up{job=~"logitd|logitd-fitting"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          action: Read its log. If it is running, check that Prometheus has a read key.
      - alert: LogitdServerErrors
        expr: >-
          sum by (route) (rate(logitd_http_requests_total{status=~"5.."}[5m]))
          / sum by (route) (rate(logitd_http_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 1% of the requests to {{ $labels.route }} fail."
          action: A 503 means that the database, the storage or the disk is out. The log names the cause.
      - alert: LogitdReplicaBehind
        expr: logitd_snapshot_age_seconds > 30
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is missing promotions, and may score with an old version."
          action: Check its connection to the database.
      - alert: LogitdScoringSlow
        expr: >-
          histogram_quantile(0.99, sum by (le)
          (rate(logitd_http_request_duration_seconds_bucket{route="/v1/models/{model}/predict"}[5m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the predict requests take a quarter of a second.
          action: Add replicas. Raise this bound if your callers send large batches.
      - alert: LogitdBusy
        expr: sum by (route) (rate(logitd_http_requests_total{status="429"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Requests to {{ $labels.route }} are being turned away as busy."
          action: Raise --memory-limit, or add replicas.
      - alert: LogitdJournalBackingUp
        # A busy replica's journal is never empty, so a backlog counts if it cannot be shipped, or is large.
        expr: >-
          logitd_journal_backlog_bytes > 1e9 or logitd_journal_backlog_bytes > 0
          and on (instance) increase(logitd_upkeep_failures_total{chore="storing decisions"}[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Decisions are piling up in the data dir of {{ $labels.instance }}."
          action: The database or the storage is out, or has lost its mark. Keep that data dir until the backlog is 0.
      - alert: LogitdUpkeepFailing
        expr: increase(logitd_upkeep_failures_total[2m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps failing at {{ $labels.chore }}."
          action: Its log names the cause, on the line "upkeep is failing".
      - alert: LogitdJobsStuck
        expr: max(logitd_jobs_queued) > 0 and max(logitd_jobs_running) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Fits are waiting, and none is running.
          action: Start a replica whose --workers is above 0.

  - name: logitd-models
    rules:
      - alert: LogitdCallersTurnedAway
        expr: >-
          sum by (model) (rate(logitd_denied_requests_total[5m])) > 0
          unless sum by (model) (rate(logitd_predictions_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The callers of {{ $labels.model }} get no scores."
          action: After a 409, promote a version. After a 401 or 403, check their key and its scope.
      - alert: LogitdScoringDenied
        expr: >-
          sum by (route) (rate(logitd_http_requests_total{route=~".*/(predict|infer).*", status=~"40[1349]"}[5m]))
          / sum by (route) (rate(logitd_http_requests_total[5m])) > 0.5
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Most requests to {{ $labels.route }} are denied."
          action: Their key may have been removed, or their model deleted or left without a live version.
      - alert: LogitdScoreShifted
        expr: avg by (model) (logitd_score_psi) > 0.25
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The scores of {{ $labels.model }} have shifted from those of its training data."
          action: Read the model's drift to see which feature moved.
      - alert: LogitdRecordsRefused
        expr: >-
          sum by (model) (rate(logitd_refused_records_total[15m]))
          > 0.05 * sum by (model) (rate(logitd_predictions_total[15m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} refuses more than one record for every 20 that it scores."
          action: A caller may be sending a new level or a changed field. The model's drift shows unseen values.
