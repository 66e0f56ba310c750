global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: sigstream
    authorization:
      credentials_file: /var/lib/sigstream/scrape/token
    static_configs:
      - targets: ["pipeline:8080"]
