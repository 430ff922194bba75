# With CLDSSM_API_KEY set, add `authorization: {credentials: KEY}` to the remote write and to both jobs of cldssm.
global:
  scrape_interval: 1m
  evaluation_interval: 1m

rule_files: [rules.yml]

remote_write:
  - url: http://api:8000/api/v1/write
    queue_config:
      batch_send_deadline: 5s
      retry_on_http_429: true
    write_relabel_configs:  # each series that passes becomes a stream
      - source_labels: [__name__]
        regex: node:disk_used:percent
        action: keep

scrape_configs:
  - job_name: node
    static_configs:
      - targets: [node-exporter:9100]

  - job_name: cldssm
    static_configs:
      - targets: [api:8000]

  - job_name: cldssm-disks
    metrics_path: /metrics/forecasts
    params:
      match: ["node:disk_used:percent*"]
      lead: [PT6H]
      above: ["95"]
    honor_labels: true  # a forecast keeps the `instance` and `job` of its series
    static_configs:
      - targets: [api:8000]
