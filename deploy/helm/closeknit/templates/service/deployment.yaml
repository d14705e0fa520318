{{- if .Values.service.enabled }}
{{- $component := list $ "service" }}
{{- $name := include "closeknit.name" $component }}
{{- with .Values.service }}
{{- if and .noAuth .tokenSecret }}{{ fail "give service.tokenSecret or service.noAuth, not both" }}{{ end }}
{{- $scheme := empty .tlsSecret | ternary "HTTP" "HTTPS" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  replicas: {{ .replicas }}
  selector:
    matchLabels: {{- include "closeknit.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "closeknit.labels" $component | nindent 8 }}
      annotations: {{ toJson .podAnnotations }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # So that the pause process reaps the search of a worker that was killed.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: {{ add .maxTimeLimitSeconds 25 }}
      securityContext: {{- include "closeknit.podSecurity" $ | nindent 8 }}
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson .nodeSelector }}
      tolerations: {{ toJson .tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "closeknit.selector" $component | nindent 14 }}
      containers:
        - name: service
          image: {{ include "closeknit.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - serve
            - {{ printf "--host=%s" .host | quote }}
            - --port=8080
            - --workers={{ .workers }}
            - --max-time-limit={{ .maxTimeLimitSeconds }}
            - --max-body={{ .maxBody }}
            {{- with .maxMemory }}
            - --max-memory={{ . }}
            {{- end }}
            - {{ .noAuth | ternary "--no-auth" "--token-file=/etc/closeknit/token/token" }}
            {{- $within := printf "%s.%s" $name $.Release.Namespace }}
            {{- range concat (list $name $within (print $within ".svc") (print $within ".svc.cluster.local")) (.hosts | default list) }}
            - {{ printf "--allow-host=%s" . | quote }}
            {{- end }}
            {{- if .tlsSecret }}
            - --tls-cert=/etc/closeknit/tls/tls.crt
            - --tls-key=/etc/closeknit/tls/tls.key
            {{- end }}
          ports:
            - {name: api, containerPort: 8080}
          startupProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          lifecycle:
            # Requests still come until every node has seen the pod leave the Service.
            preStop:
              exec: {command: [sleep, "5"]}
          resources: {{ toJson .resources }}
          securityContext: {{- include "closeknit.containerSecurity" $ | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if not .noAuth }}
            - {name: token, mountPath: /etc/closeknit/token, readOnly: true}
            {{- end }}
            {{- if .tlsSecret }}
            - {name: tls, mountPath: /etc/closeknit/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
        {{- if not .noAuth }}
        - {name: token, secret: {secretName: {{ .tokenSecret | default $name | quote }}}}
        {{- end }}
        {{- with .tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
{{- end }}
{{- end }}
