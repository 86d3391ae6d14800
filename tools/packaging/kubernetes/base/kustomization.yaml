# SPDX-License-Identifier: GPL-2.0
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: smt-contention
resources:
  - namespace.yaml
  - daemonset.yaml
