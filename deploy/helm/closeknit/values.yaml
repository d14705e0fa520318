# A value that is not listed here is refused.

# shadow and dry-run place nothing. gate steers unchanged manifests beside kube-scheduler, and also does what bind does:
# bind the pods whose schedulerName is closeknit. By default the mode that runs, and at first bind.
mode: ""
# In gate mode. labelled: the namespaces whose label closeknit.io/steer is true.
# all: every one but kube-system, the release's, and those where it is false.
steer: labelled

image:
  # Build it from deploy/Dockerfile, and push it where the cluster can pull.
  repository: closeknit
  tag: ""  # by default, the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# The ConfigMap with the switches and links, in the release's namespace. Discovery writes it, and the binder reads it.
topologyConfigMap: closeknit-topology

# The REST service. It keeps no state, and its pods have no rights in the cluster.
# The binder, which has, is installed beside it unless binder.enabled is false.
service:
  enabled: false
  replicas: 2
  host: 0.0.0.0  # "::" in a cluster with IPv6
  port: 8080
  workers: 1  # searches at once in each pod; give each two cores
  maxTimeLimitSeconds: 60
  maxBody: 512Mi  # of one request, unzipped
  maxMemory: 4Gi  # for each worker and each search
  # A Secret with the bearer token under the key `token`. Without one the chart makes a token, and keeps it over upgrades.
  tokenSecret: ""
  noAuth: false  # true lets in whoever can reach the Service
  hosts: []  # with noAuth: names that callers use besides the Service's own, such as an Ingress's
  tlsSecret: ""  # of type kubernetes.io/tls
  # Who may call it besides the pods of the release's namespace, as a NetworkPolicy's peers. Such as
  # [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}].
  clients: []
  resources:
    requests: {cpu: "2", memory: 1Gi}
    # Above (2 * workers + 1) * maxMemory + 2 * maxBody, since a pod that reaches it loses all its requests at once.
    limits: {memory: 14Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

binder:
  enabled: true
  mode: ""  # another name of the value at the top
  # One leads, and the others stand by. The modes that only read run one.
  replicas: 2
  # The pods' schedulerName. Add volcano, say, once Volcano's own scheduler no longer runs.
  schedulerNames: [closeknit]
  # Node labels, widest first. By default the network is found.
  levels: []
  # Preempt and move the gangs that allow it, up to so many pods an hour.
  allowEvictions: false
  evictionsPerHour: 100
  # Time-share the gangs that opt in, such as by max_min_fairness_perf. See docs/time-sharing.md.
  policy: ""
  round: 6m  # the length of a lease
  # Whose pods may report their own throughput: an account, such as system:serviceaccount:research:trainer,
  # or a group, such as system:serviceaccounts:research for that namespace.
  reporters: []
  # More flags of `closeknit bind`, such as [--patience=5m].
  extraArgs: []
  port: 8080  # of the metrics, the probes and the live map
  # The live map. It is served on each pod's loopback alone, so only `kubectl port-forward` reaches it.
  map: true
  resources:
    requests: {cpu: "2", memory: 1Gi}
  # Such as system-cluster-critical, where the namespace may use it.
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []

# For the binder. The first two need the Prometheus Operator, and the third Grafana's sidecar.
monitoring:
  serviceMonitor: false
  rules: false  # a PrometheusRule with the alerts
  dashboard: false  # a ConfigMap
  labels: {}  # by which your Prometheus finds them, such as {release: kube-prometheus-stack}

# Keeps that ConfigMap current with ibnetdiscover. See docs/network.md.
# The chart then makes the ConfigMap, an upgrade keeps its data, and an uninstall removes it.
discovery:
  enabled: false
  nodeSelector: {}  # the InfiniBand nodes; by default feature.node.kubernetes.io/pci-15b3.present=true
  tolerations: [{operator: Exists, effect: NoSchedule}]  # of the Job
  rdmaResource: ""  # such as rdma/rdma_shared_device_a. Without it, the Job's container is privileged
  nonRoot: false  # with rdmaResource, where /dev/infiniband/umad* is open to user 65532
  adapters: []  # needed if the nodes are on several subnets: a port of each that the GPUs use, such as mlx5_0:1
  latencies: {}  # such as {node: 300ns, leaf: 600ns}
  minShare: 0.8  # of the last hosts and switches, how many must be found again by name. 0 accepts any fabric
  # A Job starts once the nodes and these values have been still for so long, and at the latest after ten times that.
  debounce: 1m
  refresh: 6h  # and so long after the last Job. 0 is never
  retry: 1m  # after a failure. It doubles with each one, up to 32 times
  deadlineSeconds: 900  # of the whole Job. Each run of ibnetdiscover gets half
  resources:  # of the controller
    requests: {cpu: 20m, memory: 128Mi}
