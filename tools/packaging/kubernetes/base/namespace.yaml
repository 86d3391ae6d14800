# SPDX-License-Identifier: GPL-2.0
apiVersion: v1
kind: Namespace
metadata:
  name: smt-contention
  labels:
    # Every stricter level forbids host paths.
    pod-security.kubernetes.io/enforce: privileged
