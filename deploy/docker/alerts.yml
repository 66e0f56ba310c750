groups:
  - name: sigstream
    rules:
      - alert: PipelineDown
        expr: up{job="sigstream"} == 0 or sigstream_up == 0
        for: 2m
        annotations:
          summary: A node is down, or data is not being accepted. `sigstream status` says which.
      - alert: WorkersBehind
        expr: min_over_time(sigstream_batches_waiting[5m]) > 100
        annotations:
          summary: Samples arrive faster than they are classified. Add workers or shards.
      - alert: MessagesRefused
        expr: increase(sigstream_messages_rejected_total[10m]) > 0
        annotations:
          summary: A publisher's messages are being refused. `sigstream status` gives the reasons.
