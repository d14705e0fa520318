"""GPUs that pods share: by KAI, HAMi or Koordinator, or as the replicas of a device plugin."""
