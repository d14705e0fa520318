gangs:
  - name: train
    topology: {required: leaf}
    roles:
      - {name: worker, replicas: 3, gpus: 8}
