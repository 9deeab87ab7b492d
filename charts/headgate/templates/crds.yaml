{{- /* Helm never upgrades what is in crds/, so these are templates. Deleting them would delete every policy. */}}
{{- if .Values.crds.install }}
{{- $keep := dict "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- range $path, $_ := .Files.Glob "generated/crd/*.yaml" }}
{{- include "headgate.documents" (dict "text" ($.Files.Get $path) "metadata" $keep) }}
{{- end }}
{{- end }}
