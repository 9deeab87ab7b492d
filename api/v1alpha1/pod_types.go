package v1alpha1

import corev1 "k8s.io/api/core/v1"

// PodSettings adjusts pods that the manager creates.
type PodSettings struct {
	// resources replaces the container's default requests and limits.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// env adds environment variables to the container, such as
	// OTEL_EXPORTER_OTLP_ENDPOINT. They override variables of the same name that
	// the manager sets.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Env []EnvVar `json:"env,omitempty"`

	// nodeSelector keeps the pods on nodes with these labels.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, size(key) <= 317)",message="a key has at most 317 characters"
	NodeSelector map[string]LabelValue `json:"nodeSelector,omitempty"`

	// tolerations lets the pods run on tainted nodes.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// affinity is the pods' scheduling affinity, as in a Pod.
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`

	// labels are added to the pods. They cannot override Headgate's own labels.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, size(key) <= 317)",message="a key has at most 317 characters"
	Labels map[string]LabelValue `json:"labels,omitempty"`

	// annotations are added to the pods.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, size(key) <= 317)",message="a key has at most 317 characters"
	Annotations map[string]AnnotationValue `json:"annotations,omitempty"`

	// priorityClassName names the pods' PriorityClass.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	PriorityClassName string `json:"priorityClassName,omitempty"`
}

// LabelValue is the value of a label.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$`
type LabelValue string

// AnnotationValue is the value of an annotation.
//
// +kubebuilder:validation:MaxLength=16384
type AnnotationValue string

// Strings returns labels or annotations in the form that Kubernetes objects have.
func Strings[V ~string](values map[string]V) map[string]string {
	plain := make(map[string]string, len(values))
	for key, value := range values {
		plain[key] = string(value)
	}
	return plain
}

// EnvVar is an environment variable, written as in a Pod. It is a separate type because the Pod's type has
// defaults, which a GitOps tool would report as drift.
//
// +kubebuilder:validation:XValidation:rule="!has(self.value) || !has(self.valueFrom)",message="set only one of value and valueFrom"
type EnvVar struct {
	// name is the variable's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-_.a-zA-Z][-_.a-zA-Z0-9]*$`
	Name string `json:"name"`

	// value is the variable's value. In it, $(NAME) is replaced by the value of an
	// earlier variable. The default is empty.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Value string `json:"value,omitempty"`

	// valueFrom reads the value when a pod starts.
	// +optional
	ValueFrom *EnvSource `json:"valueFrom,omitempty"`
}

// EnvSource is where the value of an environment variable comes from.
//
// +kubebuilder:validation:ExactlyOneOf=secretKeyRef;configMapKeyRef;fieldRef
type EnvSource struct {
	// secretKeyRef names an entry of a Secret in the enforcer's namespace.
	// +optional
	SecretKeyRef *KeyRef `json:"secretKeyRef,omitempty"`

	// configMapKeyRef names an entry of a ConfigMap in the enforcer's namespace.
	// +optional
	ConfigMapKeyRef *KeyRef `json:"configMapKeyRef,omitempty"`

	// fieldRef names a field of the pod.
	// +optional
	FieldRef *FieldRef `json:"fieldRef,omitempty"`
}

// KeyRef names an entry of an object in the same namespace.
type KeyRef struct {
	LocalRef `json:",inline"`

	// key is the entry's name. A pod does not start while it is missing.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-_.a-zA-Z0-9]+$`
	Key string `json:"key"`
}

// FieldRef names a field of a pod.
type FieldRef struct {
	// fieldPath is a path of the downward API, such as metadata.name or
	// status.hostIP.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	FieldPath string `json:"fieldPath"`
}
