{{- range $path, $_ := .Files.Glob "generated/rbac/*.yaml" }}
{{- include "headgate.documents" (dict "text" ($.Files.Get $path | replace "headgate-system" (quote $.Release.Namespace))) }}
{{- end }}
