groups:
  - name: hwadmit
    rules:
      - alert: HwadmitCallsFail
        expr: sum(rate(apiserver_admission_webhook_rejection_count{name=~".*hwadmit.io", error_type="calling_webhook_error"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Hardware pods are refused because hwadmit cannot be reached. Run hwadmit doctor."}
      - alert: HwadmitFailsOpen
        expr: sum(rate(apiserver_admission_webhook_fail_open_count{name=~".*hwadmit.io"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Writes pass unchecked because hwadmit cannot be reached. Run hwadmit doctor."}
      - alert: HwadmitInternalErrors
        expr: sum(rate(hwadmit_requests_total{outcome="error"}[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "hwadmit answers HTTP 500. Its log has the stack."}
      - alert: HwadmitSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(hwadmit_request_seconds_bucket{route="/mutate"}[5m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Mutating a pod takes over 250 ms. Check for CPU throttling."}
      - alert: HwadmitCacheStale
        expr: max(hwadmit_cache_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "hwadmit judges by what it knew over five minutes ago."}
      - alert: HwadmitCertificateExpires
        expr: min(hwadmit_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "hwadmit's certificate was not renewed, and expires within two weeks."}
