# Three whole nodes under one leaf. The notebook leaves only leaf2.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: finetune
  namespace: research
  annotations:
    kai.scheduler/topology-required-placement: network.topology.nvidia.com/leaf
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template: &pod
        spec:
          containers:
          - name: pytorch
            image: finetune:1.0
            resources: {limits: {cpu: 96, nvidia.com/gpu: 8}}
    Worker:
      replicas: 2
      template: *pod
