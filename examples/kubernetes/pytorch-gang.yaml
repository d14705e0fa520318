# A gang in the shape of a PyTorchJob, one master and three workers, that needs no operator.
# The labels are those that Kubeflow's training operator puts on its pods, and two that give the gang's size.
apiVersion: batch/v1
kind: Job
metadata: {name: llama-master}
spec:
  completionMode: Indexed
  completions: 1
  parallelism: 1
  template:
    metadata:
      labels:
        pod-group.scheduling.sigs.k8s.io/name: llama
        pod-group.scheduling.sigs.k8s.io/min-available: "4"
        training.kubeflow.org/job-name: llama
        training.kubeflow.org/replica-type: master
    spec:
      schedulerName: closeknit
      restartPolicy: Never
      containers:
        - name: pytorch
          image: pytorch/pytorch
          command: [sleep, "600"]
          resources: {limits: {nvidia.com/gpu: 8}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: llama-worker}
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  template:
    metadata:
      labels:
        pod-group.scheduling.sigs.k8s.io/name: llama
        pod-group.scheduling.sigs.k8s.io/min-available: "4"
        training.kubeflow.org/job-name: llama
        training.kubeflow.org/replica-type: worker
    spec:
      schedulerName: closeknit
      restartPolicy: Never
      containers:
        - name: pytorch
          image: pytorch/pytorch
          command: [sleep, "600"]
          resources: {limits: {nvidia.com/gpu: 8}}
