# For `promtool test rules`. Each alert fires on a sick service, and none on a healthy one.
rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: 'up{job="logitd", instance="a"}', values: 1x90}
      - {series: 'logitd_http_requests_total{route="/v1/models/{model}/predict", status="200"}', values: 0+1000x90}
      - {series: 'logitd_http_requests_total{route="/v1/models/{model}/predict", status="503"}', values: 0+1x90}
      - {series: 'logitd_snapshot_age_seconds{instance="a"}', values: 0.4x90}
      - {series: logitd_jobs_queued, values: 3x90}
      - {series: logitd_jobs_running, values: 1x90}
      - {series: 'logitd_score_psi{model="credit"}', values: 0.04x90}
      - {series: 'logitd_predictions_total{model="credit"}', values: 0+1000x90}
      - {series: 'logitd_refused_records_total{model="credit"}', values: 0+10x90}
      - {series: 'logitd_denied_requests_total{model="credit", status="401"}', values: 0+10x90}
      - {series: 'logitd_http_requests_total{route="/v1/models/{model}/predict", status="401"}', values: 0+10x90}
      - {series: 'logitd_journal_backlog_bytes{instance="a"}', values: 20000000x90}
      # A short outage.
      - {series: 'logitd_upkeep_failures_total{instance="a", chore="storing decisions"}', values: 0x77 5x12}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 80m, exp_samples: []}
  - name: sick
    interval: 1m
    input_series:
      - {series: 'up{job="logitd", instance="a"}', values: 0x90}
      - {series: 'logitd_http_requests_total{route="/v1/models/{model}/predict", status="200"}', values: 0+1000x90}
      - {series: 'logitd_http_requests_total{route="/v1/models/{model}/predict", status="429"}', values: 0+50x90}
      - {series: 'logitd_http_requests_total{route="/v1/models/{model}/predict", status="503"}', values: 0+50x90}
      - {series: 'logitd_http_request_duration_seconds_bucket{route="/v1/models/{model}/predict", le="0.25"}', values: 0+900x90}
      - {series: 'logitd_http_request_duration_seconds_bucket{route="/v1/models/{model}/predict", le="1.0"}', values: 0+1100x90}
      - {series: 'logitd_http_request_duration_seconds_bucket{route="/v1/models/{model}/predict", le="+Inf"}', values: 0+1100x90}
      - {series: 'logitd_snapshot_age_seconds{instance="a"}', values: 0+60x90}
      - {series: logitd_jobs_queued, values: 3x90}
      - {series: logitd_jobs_running, values: 0x90}
      - {series: 'logitd_score_psi{model="credit"}', values: 0.4x90}
      - {series: 'logitd_predictions_total{model="credit"}', values: 0+1000x90}
      - {series: 'logitd_refused_records_total{model="credit"}', values: 0+500x90}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 80m
        exp_samples: [{labels: "{}", value: 9}]
  - name: every pod is gone, and a fitting pod is no help
    interval: 1m
    input_series:
      - {series: 'up{job="logitd", instance="a"}', values: 1x10 stale}
      - {series: 'up{job="logitd-fitting", instance="b"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="LogitdAllReplicasGone"}', value: 1}]
  - name: one small model has no live version, and another's key was removed
    interval: 1m
    input_series:
      - {series: 'up{job="logitd", instance="a"}', values: 1x30}
      - {series: 'logitd_predictions_total{model="cards"}', values: 0+1000x30}
      - {series: 'logitd_predictions_total{model="homes"}', values: 500x30}
      - {series: 'logitd_denied_requests_total{model="homes", status="409"}', values: 0+2x30}
      - {series: 'logitd_denied_requests_total{model="cars", status="401"}', values: 0+2x30}
      - {series: 'logitd_http_requests_total{route="/v2/models/{model}/infer", status="401"}', values: 0+2x30}
    promql_expr_test:
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LogitdCallersTurnedAway", model="homes"}', value: 1}
          - {labels: '{alertname="LogitdCallersTurnedAway", model="cars"}', value: 1}
          - {labels: '{alertname="LogitdScoringDenied"}', value: 1}
  - name: one decision cannot be shipped
    interval: 1m
    input_series:
      - {series: 'up{job="logitd", instance="a"}', values: 1x30}
      - {series: 'logitd_journal_backlog_bytes{instance="a"}', values: 400x30}
      - {series: 'logitd_upkeep_failures_total{instance="a", chore="storing decisions"}', values: 0+30x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="LogitdJournalBackingUp"}', value: 1}
          - {labels: '{alertname="LogitdUpkeepFailing"}', value: 1}
