apiVersion: v2
name: closeknit
description: A gang scheduler for GPU clusters that knows the network.
type: application
version: 0.1.0
appVersion: 0.1.0
