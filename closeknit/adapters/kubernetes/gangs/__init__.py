"""Pods to gangs. Each group of pods is translated by itself."""
