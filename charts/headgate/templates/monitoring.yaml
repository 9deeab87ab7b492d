{{- $metadata := dict "namespace" .Release.Namespace "labels" .Values.monitoring.labels }}
{{- if .Values.monitoring.podMonitor }}
{{- include "headgate.documents" (dict "text" (.Files.Get "generated/podmonitor.yaml") "metadata" $metadata) }}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: headgate
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "generated/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: headgate-dashboard
  {{- toYaml (merge (dict "labels" (dict "grafana_dashboard" "1")) $metadata) | nindent 2 }}
data:
  headgate.json: {{ .Files.Get "generated/dashboard.json" | toJson }}
{{- end }}
