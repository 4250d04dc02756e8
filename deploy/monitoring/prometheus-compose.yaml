# The Prometheus of deploy/compose.yaml.
global:
  scrape_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: logitd
    authorization: {credentials_file: /run/secrets/logitd-read-key}
    static_configs:
      - targets: [logitd-1:8080, logitd-2:8080, logitd-3:8080]
