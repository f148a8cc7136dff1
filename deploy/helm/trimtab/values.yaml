# full: every worker. member: only the watcher and the agent, which report to nats.external.url.
mode: full

# This cluster's name on the bus. Any text; a member must choose one.
cluster: default

# The other clusters that may connect to the bundled NATS. Each gets a watcher's and an agent's password.
members: []

image:
  # Build deploy/Dockerfile and push it to your own registry.
  repository: trimtab
  # Default: the chart's appVersion. A digest wins over a tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Where probes and metrics listen. Use "::" where pods have only IPv6.
listenHost: 0.0.0.0

# What every worker starts from. Each key can also be set on one worker: maps are merged, lists replaced.
defaults:
  # Options of `trimtab run WORKER`, without the dashes. They become arguments, so keep secrets in env or in files.
  settings: {}
  env: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}

watcher:
  # Off for a hub that only serves its members.
  enabled: true
  # One is active and the others stand by.
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  settings:
    write-recommendations: true
  serviceAccountAnnotations: {}

recommender:
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

estimator:
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  # The kube-scheduler extender. It has no authentication, so name the peers that may reach it.
  extender:
    enabled: false
    allowFrom: []
    # kube-scheduler usually runs on the host's network, without cluster DNS, and needs an address that stays.
    clusterIP: ""

burstPolicy:
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  # Koordinator's cpu-burst-config, such as {clusterStrategy: {policy: auto}}. Empty: read each cluster's ConfigMap.
  config: {}

web:
  enabled: true
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  # The page has no login. Unless exposed, it listens on its pod's loopback, for `kubectl port-forward`.
  expose: false
  # NetworkPolicy peers that may reach the exposed page. Empty: any.
  allowFrom: []
  ingress:
    host: ""
    className: ""
    annotations: {}
    tlsSecretName: ""

agent:
  enabled: false
  cgroupHostPath: /sys/fs/cgroup
  # Set no CPU limit: it must be able to withdraw grants on an overloaded node.
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 192Mi}
  tolerations: [{operator: Exists}]
  nodeSelector: {kubernetes.io/os: linux}
  # Root owns the cgroup files. No capability is needed from Linux 5.7 on.
  podSecurityContext: {runAsNonRoot: false, runAsUser: 0}

nats:
  credentials:
    # A Secret with one key for each user. Empty: the chart generates passwords and keeps them across upgrades.
    existingSecret: ""
    # What the keys hold: password, or for an external NATS also token, creds or none.
    kind: password
    # Other user names, and so keys, by worker, such as {watcher: edge-1}. For an external NATS.
    users: {}
  tls:
    # A Secret whose ca.crt signed the server's certificate.
    caSecret: ""
    # A kubernetes.io/tls Secret that the workers show to an external NATS.
    clientSecret: ""
    # A kubernetes.io/tls Secret for the bundled NATS. It must also cover the name of its Service.
    serverSecret: ""
    # Let passwords leave the cluster, or reach an external NATS, without TLS.
    allowPlaintext: false
  external:
    # Set to use this NATS in place of the bundled one. Separate servers with commas.
    url: ""
  bundled:
    image: nats:2.10.29-alpine
    storage: 10Gi
    storageClassName: ""
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 2Gi}
    nodeSelector: {}
    tolerations: []
    priorityClassName: ""
    # A second Service, through which members connect: LoadBalancer or NodePort.
    expose:
      type: ""
      annotations: {}
    # NetworkPolicy peers that may connect beside the workers. Empty: none, or any if exposed.
    allowFrom: []

networkPolicy:
  enabled: true

monitoring:
  # The first two need the Prometheus Operator's CRDs.
  podMonitor: false
  prometheusRule: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Added to those three, for the selectors that pick them up.
  labels: {}
  # NetworkPolicy peers that may read /metrics. Empty: any.
  allowFrom: []
