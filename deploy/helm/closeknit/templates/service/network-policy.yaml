{{- if .Values.service.enabled }}
{{- $component := list $ "service" }}
# The kubelet's probes and `kubectl port-forward` come from the pod's own node, and no policy stops them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "closeknit.name" $component }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "closeknit.selector" $component | nindent 6 }}
  policyTypes: [Ingress, Egress]  # it calls nobody
  ingress:
    - ports: [{port: api}]
      from:
        - podSelector: {}
        {{- range .Values.service.clients }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
