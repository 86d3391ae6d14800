# SPDX-License-Identifier: GPL-2.0
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: smtstat-exporter
spec:
  template:
    spec:
      initContainers:
        - name: load-module
          image: smtstat
          command: [modprobe, smt_contention]
          # The module's parameters, such as pmu=watched.
          args: []
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [SYS_MODULE]}
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 500m, memory: 128Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: modules, mountPath: /lib/modules, readOnly: true}
      volumes:
        - name: modules
          hostPath: {path: /lib/modules, type: Directory}
