# Two racks of three hosts, on two rails, under two spines.
version: 1
switches:
  - {name: "rack1-rail[0-1]", hosts: "gpu[01-03]"}
  - {name: "rack2-rail[0-1]", hosts: "gpu[04-06]"}
  - name: spine[1-2]
links:
  - {from: "rack[1-2]-rail[0-1]", to: "spine[1-2]", latency: 600ns}
latencies: {node: 300ns}
