# Prometheus rules for `isokex metrics --listen`, scraped as the job "isokex".
# docs/operations.md says what to do about each.
groups:
  - name: isokex
    rules:
      - alert: IsokexDown
        expr: up{job="isokex"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The daemon on {{ $labels.instance }} does not answer.

      - alert: IsokexRotatingKeyExpired
        expr: isokex_watchers_expired > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A watcher on {{ $labels.instance }} has no key, because its key expired or none ever came.

      - alert: IsokexOverloaded
        expr: rate(isokex_requests_busy_total[5m]) > 0 or rate(isokex_connections_refused_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The daemon on {{ $labels.instance }} keeps refusing clients as busy.

      - alert: IsokexQueueSlow
        expr: histogram_quantile(0.99, rate(isokex_queue_wait_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Jobs on {{ $labels.instance }} wait over a second for a worker.

      - alert: IsokexHandshakesFailing
        expr: |
          sum without (flow, outcome) (rate(isokex_handshakes_total{outcome=~"failed|timed_out"}[5m]))
            > 0.1 * sum without (flow, outcome) (rate(isokex_handshakes_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the handshakes on {{ $labels.instance }} fail.

      - alert: IsokexLinksFailing
        expr: rate(isokex_links_failed_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The daemon on {{ $labels.instance }} cannot reach a peer.

      - alert: IsokexDenials
        expr: rate(isokex_requests_denied_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A client on {{ $labels.instance }} keeps asking for what the policy denies.

      - alert: IsokexConfigRejected
        expr: isokex_reload_failed == 1 or isokex_peers_invalid > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The daemon on {{ $labels.instance }} rejected its config, its roster or a card.

      - alert: IsokexEndorsementExpiring
        expr: (isokex_endorsement_expiry_timestamp_seconds > 0) - time() < 900
        labels: {severity: warning}
        annotations:
          summary: An endorsement of {{ $labels.instance }} has expired, or will within 15 minutes.

      - alert: IsokexStateNotWritable
        expr: isokex_state_writable == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The daemon on {{ $labels.instance }} cannot write to its state folder.

      - alert: IsokexLogLosingLines
        expr: increase(isokex_log_lines_lost_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The daemon on {{ $labels.instance }} lost lines of its log, which may include audit lines.

      - alert: IsokexMemoryNotLocked
        expr: isokex_memory_locked == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Secrets on {{ $labels.instance }} could be swapped to disk.
