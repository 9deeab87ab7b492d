{{/* Renders each document of .text with the .metadata merged into its own. */}}
{{- define "headgate.documents" -}}
{{- $metadata := merge (dict "labels" (dict "app.kubernetes.io/name" "headgate")) (.metadata | default dict) }}
{{- range regexSplit "(?m)^---$" .text -1 }}
{{- $object := fromYaml . }}
{{- if $object.kind }}
---
{{ toYaml (merge $object (dict "metadata" (deepCopy $metadata))) }}
{{- end }}
{{- end }}
{{- end }}
