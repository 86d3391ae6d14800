# SPDX-License-Identifier: GPL-2.0
#
# For "promtool test rules". Samples are a minute apart, so +60 is one CPU.
rule_files: [smt-rules.yaml]
evaluation_interval: 1m

tests:
  - name: pods
    interval: 1m
    input_series:
      # Two containers of half a CPU each. They lose a half, and at least a quarter.
      - series: smt_pod_run_seconds_total{instance="a",namespace="n",pod="hurt",container="x"}
        values: 0+30x40
      - series: smt_pod_run_seconds_total{instance="a",namespace="n",pod="hurt",container="y"}
        values: 0+30x40
      - series: smt_pod_lost_seconds_total{instance="a",namespace="n",pod="hurt",basis="observed"}
        values: 0+15x40
      - series: smt_pod_lost_seconds_total{instance="a",namespace="n",pod="hurt",basis="assumed"}
        values: 0+15x40
      - series: smt_pod_lost_low_seconds_total{instance="a",namespace="n",pod="hurt"}
        values: 0+15x40
      - series: smt_pod_overlap_seconds_total{instance="a",namespace="n",pod="hurt",kind="self"}
        values: 0+60x40
      # Always beside strangers, but its loss is only assumed.
      - series: smt_pod_run_seconds_total{instance="a",namespace="n",pod="shared"}
        values: 0+60x40
      - series: smt_pod_overlap_seconds_total{instance="a",namespace="n",pod="shared",kind="other"}
        values: 0+60x40
      - series: smt_pod_lost_low_seconds_total{instance="a",namespace="n",pod="shared"}
        values: 0x40
      # As bad as both, but it hardly runs.
      - series: smt_pod_run_seconds_total{instance="a",namespace="n",pod="quiet"}
        values: 0+2x40
      - series: smt_pod_overlap_seconds_total{instance="a",namespace="n",pod="quiet",kind="other"}
        values: 0+2x40
      - series: smt_pod_lost_low_seconds_total{instance="a",namespace="n",pod="quiet"}
        values: 0+1x40
      # It does not run, so it has no ratio, and not NaN.
      - series: smt_pod_run_seconds_total{instance="a",namespace="n",pod="idle"}
        values: 5x40
      - series: smt_pod_lost_seconds_total{instance="a",namespace="n",pod="idle",basis="assumed"}
        values: 1x40
    promql_expr_test:
      - expr: pod:smt_lost:ratio_rate5m
        eval_time: 10m
        exp_samples:
          - labels: pod:smt_lost:ratio_rate5m{instance="a",namespace="n",pod="hurt"}
            value: 0.5
    alert_rule_test:
      - alertname: SmtPodLosingTime
        eval_time: 10m
      - alertname: SmtPodLosingTime
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: a, namespace: "n", pod: hurt, severity: warning}
            exp_annotations:
              summary: n/hurt loses an estimated 25% or more of its CPU time to SMT siblings.
              next: On a, run 'smtstat explain --pod n/hurt'.
      - alertname: SmtPodSharingCores
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: a, namespace: "n", pod: shared, severity: info}
            exp_annotations:
              summary: n/shared runs beside other cgroups 100% of the time.
              next: If that hurts, give it whole cores.

  - name: capacity
    interval: 1m
    input_series:
      - {series: 'smt_capacity_seconds_total{instance="full"}', values: 0+960x40}
      - {series: 'smt_headroom_seconds_total{instance="full"}', values: 0+60x40}
      - {series: 'smt_capacity_seconds_total{instance="roomy"}', values: 0+960x40}
      - {series: 'smt_headroom_seconds_total{instance="roomy"}', values: 0+120x40}
      - {series: 'smt_run_seconds_total{instance="full"}', values: 0+120x40}
      - {series: 'smt_overlap_seconds_total{instance="full",kind="self"}', values: 0+30x40}
      - {series: 'smt_overlap_seconds_total{instance="full",kind="other"}', values: 0+60x40}
      - {series: 'smt_lost_seconds_total{instance="full",basis="assumed"}', values: 0+30x40}
    promql_expr_test:
      - expr: instance:smt_overlap:ratio_rate5m
        eval_time: 10m
        exp_samples: [{labels: 'instance:smt_overlap:ratio_rate5m{instance="full"}', value: 0.75}]
      - expr: instance:smt_lost:ratio_rate5m
        eval_time: 10m
        exp_samples: [{labels: 'instance:smt_lost:ratio_rate5m{instance="full"}', value: 0.25}]
    alert_rule_test:
      - alertname: SmtHeadroomLow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: full, severity: warning}
            exp_annotations:
              summary: full has an estimated 6.25% of its CPU capacity left.
              next: Move work away, even if CPU utilisation looks moderate.

  - name: the module itself
    interval: 1m
    input_series:
      - {series: 'smt_up{instance="gone"}', values: 1x20 0x20}
      - {series: 'smt_up{instance="reloaded"}', values: 1x37 0x2}
      - {series: 'smt_dropped_tasks_total{instance="short"}', values: 0+1x40}
      - {series: 'smt_dropped_cgroups_total{instance="short"}', values: 0x40}
      - {series: 'smt_dropped_tasks_total{instance="once"}', values: 0x30 9x10}
      - {series: 'smt_dropped_cgroups_total{instance="once"}', values: 0x40}
      - {series: 'smt_module_info{instance="busy",pmu="basic",version="1"}', values: 1x40}
      - {series: 'smt_run_seconds_total{instance="busy"}', values: 0+60x40}
      - {series: 'smt_covered_seconds_total{instance="busy",event="cycles"}', values: 0+60x40}
      - {series: 'smt_covered_seconds_total{instance="busy",event="stall_cycles"}', values: 0+30x40}
      - {series: 'smt_module_info{instance="released",pmu="off",version="1"}', values: 1x40}
      - {series: 'smt_run_seconds_total{instance="released"}', values: 0+60x40}
      - {series: 'smt_covered_seconds_total{instance="released",event="cycles"}', values: 9x40}
    alert_rule_test:
      - alertname: SmtModuleUnreadable
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: gone, severity: warning}
            exp_annotations:
              summary: gone cannot read the smt_contention module.
              next: Run 'smtstat doctor' there.
      - alertname: SmtModuleDropping
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: short, severity: info}
            exp_annotations:
              summary: short keeps counting tasks late or not at all.
              next: Look for a shortage of memory.
      - alertname: SmtCounterCoverageLow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: busy, event: stall_cycles, severity: info}
            exp_annotations:
              summary: On busy, stall_cycles covers 50% of run time.
              next: Run 'smtstat doctor' there.
