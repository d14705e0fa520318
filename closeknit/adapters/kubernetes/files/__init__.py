"""Objects that come from files, and the manifests that go back to one.

Objects may come in a `List`, in YAML documents, in a JSON array, or as the API server lists them. Of one that
is given twice, the later counts.

- A workload with a broken field or no pod template waits, with its file and line. So does a PodGroup that is
  written without its pods.
- A gang waits, and names the object, if its PodGroup, Workload or PriorityClass is missing, or the job that
  would tell its size.
- Kinds that are not read, such as a CronJob, are skipped with one warning for all. One that asks for GPUs is
  named, and as a manifest it waits.
"""
