groups:
  - name: disks
    rules:
      - record: node:disk_used:percent
        expr: >
          100 * (1 - node_filesystem_avail_bytes{fstype!~"tmpfs|ramfs|overlay"} / (node_filesystem_size_bytes > 0))
          unless node_filesystem_readonly == 1

      # A disk that is gone keeps its last forecast, so the rule also asks for a recent value.
      - alert: DiskWillFill
        expr: >
          cldssm_reached_probability{metric="node:disk_used:percent"} > 0.5
          and on (stream) time() - cldssm_forecast_origin_seconds < 600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.mountpoint }} on {{ $labels.instance }} will pass {{ $labels.above }}% within {{ $labels.lead }},
            with a probability of {{ $value | humanizePercentage }}.
