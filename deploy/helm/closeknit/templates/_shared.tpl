{{/* The name, labels and selector of one component take (list $ "binder"). */}}
{{- define "closeknit.name" -}}
{{- $release := (first .).Release.Name -}}
{{- $prefix := ternary $release (printf "%s-closeknit" $release) (contains "closeknit" $release) -}}
{{ $prefix | trunc 40 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "closeknit.selector" -}}
app.kubernetes.io/name: closeknit
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "closeknit.labels" -}}
{{ include "closeknit.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "closeknit.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Together, these two meet the "restricted" Pod Security Standard. */}}
{{- define "closeknit.podSecurity" -}}
runAsNonRoot: true
runAsUser: 65532
runAsGroup: 65532
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "closeknit.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}
