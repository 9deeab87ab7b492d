apiVersion: v1
kind: ServiceAccount
metadata:
  name: headgate-manager
  namespace: headgate-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headgate-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: headgate-manager
subjects:
- kind: ServiceAccount
  name: headgate-manager
  namespace: headgate-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: headgate-manager
  namespace: headgate-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: headgate-manager
subjects:
- kind: ServiceAccount
  name: headgate-manager
  namespace: headgate-system
