# For a Prometheus in the cluster. Mount the secret logitd-prometheus at /etc/logitd, and replace the namespace `default`.
global:
  scrape_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: logitd
    authorization: {credentials_file: /etc/logitd/read-key}
    dns_sd_configs:
      - {names: [logitd-pods.default.svc.cluster.local], type: A, port: 8080}
  - job_name: logitd-fitting
    authorization: {credentials_file: /etc/logitd/read-key}
    dns_sd_configs:
      - {names: [logitd-fitting.default.svc.cluster.local], type: A, port: 8080}
