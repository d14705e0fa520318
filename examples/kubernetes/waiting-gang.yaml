# Six nodes' worth of GPUs that must all be under one leaf switch. Put in the label of your own narrowest level.
apiVersion: batch/v1
kind: Job
metadata: {name: wide}
spec:
  completionMode: Indexed
  completions: 6
  parallelism: 6
  template:
    metadata:
      labels:
        pod-group.scheduling.sigs.k8s.io/name: wide
        pod-group.scheduling.sigs.k8s.io/min-available: "6"
      annotations:
        kueue.x-k8s.io/podset-required-topology: network.topology.nvidia.com/leaf
    spec:
      schedulerName: closeknit
      restartPolicy: Never
      containers:
        - name: pytorch
          image: pytorch/pytorch
          command: [sleep, "600"]
          resources: {limits: {nvidia.com/gpu: 8}}
