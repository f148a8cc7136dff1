apiVersion: v2
name: trimtab
description: What each Kubernetes container should request, how many replicas fit, and which may burst
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
keywords: [rightsizing, capacity, cpu-burst, nats]
annotations:
  licenses: Apache-2.0
