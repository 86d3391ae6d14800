# SPDX-License-Identifier: GPL-2.0
#
# Recording and alerting rules for "smtstat export". A pod's series must keep
# their own namespace and pod labels: scrape with honor_labels: true.
groups:
  - name: smt-records
    rules:
      - record: instance:smt_overlap:ratio_rate5m
        expr: |
          sum without (kind) (rate(smt_overlap_seconds_total[5m]))
            / (rate(smt_run_seconds_total[5m]) > 0)
      - record: instance:smt_lost:ratio_rate5m
        expr: |
          sum without (basis) (rate(smt_lost_seconds_total[5m]))
            / (rate(smt_run_seconds_total[5m]) > 0)
      - record: instance:smt_headroom:ratio_rate5m
        expr: rate(smt_headroom_seconds_total[5m]) / (rate(smt_capacity_seconds_total[5m]) > 0)
      - record: instance_event:smt_covered:ratio_rate5m
        expr: |
          rate(smt_covered_seconds_total[5m])
            / ignoring (event) group_left () (rate(smt_run_seconds_total[5m]) > 0)
      - record: pod:smt_run_seconds:rate5m
        expr: sum without (container) (rate(smt_pod_run_seconds_total[5m]))
      - record: pod:smt_overlap_other:ratio_rate5m
        expr: |
          sum without (container, kind) (rate(smt_pod_overlap_seconds_total{kind="other"}[5m]))
            / (pod:smt_run_seconds:rate5m > 0)
      - record: pod:smt_lost:ratio_rate5m
        expr: |
          sum without (container, basis) (rate(smt_pod_lost_seconds_total[5m]))
            / (pod:smt_run_seconds:rate5m > 0)
      - record: pod:smt_lost_low:ratio_rate5m
        expr: |
          sum without (container) (rate(smt_pod_lost_low_seconds_total[5m]))
            / (pod:smt_run_seconds:rate5m > 0)

  - name: smt-alerts
    rules:
      # On the low end of the range, so that an assumed yield alone never fires it.
      - alert: SmtPodLosingTime
        expr: pod:smt_lost_low:ratio_rate5m > 0.2 and pod:smt_run_seconds:rate5m > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.pod }} loses an estimated
            {{ $value | humanizePercentage }} or more of its CPU time to SMT siblings.
          next: >-
            On {{ $labels.instance }}, run
            'smtstat explain --pod {{ $labels.namespace }}/{{ $labels.pod }}'.
      - alert: SmtPodSharingCores
        expr: pod:smt_overlap_other:ratio_rate5m > 0.8 and pod:smt_run_seconds:rate5m > 0.1
        for: 30m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.pod }} runs beside other cgroups
            {{ $value | humanizePercentage }} of the time.
          next: If that hurts, give it whole cores.
      - alert: SmtHeadroomLow
        expr: instance:smt_headroom:ratio_rate5m < 0.1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.instance }} has an estimated {{ $value | humanizePercentage }}
            of its CPU capacity left.
          next: Move work away, even if CPU utilisation looks moderate.
      - alert: SmtModuleUnreadable
        expr: smt_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot read the smt_contention module."
          next: Run 'smtstat doctor' there.
      - alert: SmtModuleDropping
        expr: |
          increase(smt_dropped_tasks_total[15m]) + increase(smt_dropped_cgroups_total[15m]) > 0
        for: 20m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} keeps counting tasks late or not at all."
          next: Look for a shortage of memory.
      - alert: SmtCounterCoverageLow
        expr: |
          instance_event:smt_covered:ratio_rate5m < 0.9
            and ignoring (event, pmu, version) smt_module_info{pmu=~"basic|all"}
        for: 30m
        labels:
          severity: info
        annotations:
          summary: >-
            On {{ $labels.instance }}, {{ $labels.event }} covers
            {{ $value | humanizePercentage }} of run time.
          next: Run 'smtstat doctor' there.
