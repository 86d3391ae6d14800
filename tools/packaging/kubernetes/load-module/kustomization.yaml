# SPDX-License-Identifier: GPL-2.0
#
# An init container that loads the module which is installed on the node.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: init-container.yaml
    target: {kind: DaemonSet, name: smtstat-exporter}
