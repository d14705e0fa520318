{{- if .Values.service.enabled }}
{{- $component := list $ "service" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "closeknit.name" $component }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  selector: {{- include "closeknit.selector" $component | nindent 4 }}
  ports:
    - name: {{ empty .Values.service.tlsSecret | ternary "http" "https" }}
      port: {{ .Values.service.port }}
      targetPort: api
{{- end }}
