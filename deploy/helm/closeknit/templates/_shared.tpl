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

{{/* An upgrade that does not state the mode keeps the one that runs, so that it cannot start to bind by omission. */}}
{{- define "closeknit.mode" -}}
{{- if and .Values.mode .Values.binder.mode (ne .Values.mode .Values.binder.mode) }}
{{- fail (printf "mode is %s, and binder.mode is %s. Set binder.mode= to clear it" .Values.mode .Values.binder.mode) }}
{{- end }}
{{- .Values.mode | default .Values.binder.mode | default (include "closeknit.runningMode" .) }}
{{- end }}

{{- define "closeknit.runningMode" -}}
{{- $mode := "bind" }}
{{- $modes := dict "--shadow" "shadow" "--dry-run" "dry-run" "--mode=gate" "gate" }}
{{- $running := lookup "apps/v1" "Deployment" .Release.Namespace (include "closeknit.name" (list . "binder")) }}
{{- range dig "spec" "template" "spec" "containers" list $running }}
{{- range .args }}{{ $mode = get $modes . | default $mode }}{{ end }}
{{- end }}
{{- $mode }}
{{- end }}

{{/* The spec of a pod that runs `closeknit release` with the binder's rights. It takes (list $ "--flag"). */}}
{{- define "closeknit.releasePod" -}}
{{- $ := first . -}}
serviceAccountName: {{ include "closeknit.name" (list $ "binder") }}
securityContext: {{- include "closeknit.podSecurity" $ | nindent 2 }}
priorityClassName: {{ $.Values.binder.priorityClassName | quote }}
imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
nodeSelector: {{ toJson $.Values.binder.nodeSelector }}
tolerations: {{ toJson $.Values.binder.tolerations }}
enableServiceLinks: false
containers:
  - name: release
    image: {{ include "closeknit.image" $ | quote }}
    imagePullPolicy: {{ $.Values.image.pullPolicy }}
    args: [release, --namespace={{ $.Release.Namespace }}, {{ last . }}]
    resources: {requests: {cpu: 10m, memory: 256Mi}}
    securityContext: {{- include "closeknit.containerSecurity" $ | nindent 6 }}
{{- end }}

{{/* The Job's arguments, as a JSON list. */}}
{{- define "closeknit.discoverArgs" -}}
{{- $args := list "discover"
  (printf "--namespace=%s" .Release.Namespace)
  (printf "--configmap=%s" .Values.topologyConfigMap)
  (printf "--min-share=%v" .Values.discovery.minShare)
  (printf "--timeout=%d" (div (int .Values.discovery.deadlineSeconds) 2))
  "--latencies=/etc/closeknit/latencies.json" }}
{{- range .Values.discovery.adapters }}{{ $args = append $args (printf "--adapter=%s" .) }}{{ end }}
{{- toJson $args }}
{{- end }}
