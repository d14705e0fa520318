# Two ranks of train.py, time-shared. The image needs PyTorch, train.py and closeknit/lease.py.
apiVersion: batch/v1
kind: Job
metadata: {name: sine}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 2
  # Being descheduled is no failure.
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
      - {action: Ignore, onExitCodes: {operator: In, values: [143]}}
  template:
    metadata:
      annotations:
        closeknit.io/time-share: "true"
        closeknit.io/steps: "20000"
    spec:
      schedulerName: closeknit
      serviceAccountName: default
      restartPolicy: Never
      subdomain: sine
      terminationGracePeriodSeconds: 120  # for a step and a checkpoint
      containers:
        - name: train
          image: registry.example.com/sine:1
          command: [python, /app/train.py, --checkpoint, /checkpoints/sine.pt, --steps, "20000"]
          env:
            - {name: CLOSEKNIT_LEASE, value: /var/run/secrets/kubernetes.io/serviceaccount}
            - {name: MASTER_ADDR, value: sine-0.sine}
            - {name: MASTER_PORT, value: "29500"}
            - {name: WORLD_SIZE, value: "2"}
            - name: RANK
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-completion-index']"}}
          resources: {limits: {nvidia.com/gpu: 1}}
          volumeMounts: [{name: checkpoints, mountPath: /checkpoints}]
      volumes: [{name: checkpoints, persistentVolumeClaim: {claimName: sine}}]
---
# Gives rank 0 its name.
apiVersion: v1
kind: Service
metadata: {name: sine}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {batch.kubernetes.io/job-name: sine}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: sine}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
