{{- if and .Values.service.enabled (not .Values.service.noAuth) (not .Values.service.tokenSecret) }}
{{- $component := list $ "service" }}
{{- $name := include "closeknit.name" $component }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
data:
  token: {{ lookup "v1" "Secret" .Release.Namespace $name | dig "data" "token" (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
