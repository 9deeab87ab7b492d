package resources

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	defaultReplicas       = 2
	defaultCPUUtilization = 70

	// A stopping pod serves on for drainDelay, while nodes and gateways learn that it is going,
	// and then gives open requests its drainTimeout. The grace period adds saveTime, to save its totals.
	drainDelay          = 10 * time.Second
	defaultDrainTimeout = 45 * time.Second
	saveTime            = 5 * time.Second
)

func enforcerMeta(enforcer *v1alpha1.RateLimitEnforcer) metav1.ObjectMeta {
	return childMeta(enforcer, names.Enforcer(enforcer.Name), names.ComponentEnforcer)
}

func enforcerSelector(enforcer *v1alpha1.RateLimitEnforcer) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: selector(enforcer.Name, names.ComponentEnforcer)}
}

// Replicas is the number of pods that an enforcer starts with.
func Replicas(enforcer *v1alpha1.RateLimitEnforcer) int32 {
	if scaling := enforcer.Spec.Autoscaling; scaling != nil {
		return ptr.Deref(scaling.MinReplicas, defaultReplicas)
	}
	return ptr.Deref(enforcer.Spec.Replicas, defaultReplicas)
}

// Access returns the ServiceAccount, Role and RoleBinding by which the pods read their ConfigMaps.
func Access(enforcer *v1alpha1.RateLimitEnforcer) []client.Object {
	name := names.Enforcer(enforcer.Name)
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: enforcerMeta(enforcer)},
		&rbacv1.Role{
			ObjectMeta: enforcerMeta(enforcer),
			Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list", "watch"}}},
		},
		&rbacv1.RoleBinding{
			ObjectMeta: enforcerMeta(enforcer),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: enforcer.Namespace, Name: name}},
		},
	}
}

// Deployment returns the enforcer's pods. With autoscaling it has no number of replicas.
func Deployment(enforcer *v1alpha1.RateLimitEnforcer, images Images) *appsv1.Deployment {
	deployment := &appsv1.Deployment{
		ObjectMeta: enforcerMeta(enforcer),
		Spec: appsv1.DeploymentSpec{
			Selector:             enforcerSelector(enforcer),
			Template:             enforcerPod(enforcer, images),
			RevisionHistoryLimit: new(int32(2)),
			Strategy: appsv1.DeploymentStrategy{
				Type: appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{
					MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromString("25%")),
				},
			},
		},
	}
	if enforcer.Spec.Autoscaling == nil {
		deployment.Spec.Replicas = new(Replicas(enforcer))
	}
	return deployment
}

func enforcerPod(enforcer *v1alpha1.RateLimitEnforcer, images Images) corev1.PodTemplateSpec {
	template := podTemplate(enforcer.Name, names.ComponentEnforcer, images, enforcer.Spec.Pod, corev1.Container{
		Image:   images.Enforcer,
		Command: []string{"/enforcer"},
		Ports: []corev1.ContainerPort{
			{Name: "http", ContainerPort: wire.HTTPPort, Protocol: corev1.ProtocolTCP},
			{Name: "grpc", ContainerPort: wire.GRPCPort, Protocol: corev1.ProtocolTCP},
			{Name: names.MetricsPort, ContainerPort: wire.MetricsPort, Protocol: corev1.ProtocolTCP},
		},
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("128Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("512Mi")},
		},
		// Both are patient: taking a busy pod away puts its load on the others.
		ReadinessProbe: &corev1.Probe{ProbeHandler: httpProbe("/readyz"), PeriodSeconds: 2, TimeoutSeconds: 3, FailureThreshold: 5},
		LivenessProbe:  &corev1.Probe{ProbeHandler: httpProbe("/healthz"), PeriodSeconds: 10, TimeoutSeconds: 5, FailureThreshold: 6},
	})
	pod := &template.Spec
	pod.ServiceAccountName = names.Enforcer(enforcer.Name)
	drainTimeout, err := enforcer.Spec.DrainTimeout.Parse()
	if err != nil {
		drainTimeout = defaultDrainTimeout
	}
	pod.TerminationGracePeriodSeconds = new(int64(math.Ceil((drainDelay + drainTimeout + saveTime).Seconds())))
	spread(pod, enforcerSelector(enforcer))

	args := []string{
		"--enforcer=" + enforcer.Namespace + "/" + enforcer.Name,
		"--drain-delay=" + drainDelay.String(),
		"--drain-timeout=" + drainTimeout.String(),
		"--ticket-key-file=" + mountSecret(pod, "ticket", names.Keys(enforcer.Name, enforcer.UID), ticketKey) + "/" + ticketKey,
	}
	if check := enforcer.Spec.Check; check != nil && check.TokenSecretRef != nil {
		args = append(args, "--check-token-file="+mountSecret(pod, "check", check.TokenSecretRef.Name, "token")+"/token")
	}
	args = slices.Concat(args, connectRedis(enforcer, pod), serveUsage(enforcer, pod))
	container := &pod.Containers[0]
	container.Args = args
	given := slices.ContainsFunc(container.Env, func(variable corev1.EnvVar) bool { return variable.Name == "GOMEMLIMIT" })
	if limit := container.Resources.Limits.Memory(); !limit.IsZero() && !given {
		// The rest is for what the Go runtime does not count, such as socket buffers.
		container.Env = append(container.Env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: strconv.FormatInt(limit.Value()/100*85, 10)})
	}
	return template
}

func httpProbe(path string) corev1.ProbeHandler {
	return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString(names.MetricsPort)}}
}

// connectRedis mounts the Secrets that the enforcer's Redis needs, and returns the flags.
func connectRedis(enforcer *v1alpha1.RateLimitEnforcer, pod *corev1.PodSpec) []string {
	var args []string
	redis := cmp.Or(enforcer.Spec.Redis, &v1alpha1.Redis{})
	if timeout, err := redis.Timeout.Parse(); err == nil {
		args = append(args, "--redis-timeout="+timeout.String())
	}
	external := redis.External
	if external == nil {
		return append(args,
			"--redis-topology="+string(v1alpha1.TopologyStandalone),
			fmt.Sprintf("--redis-addr=%s:%d", names.Host(enforcer.Namespace, names.Redis(enforcer.Name)), redisPort),
			"--redis-credentials-dir="+mountSecret(pod, "redis-credentials", names.Keys(enforcer.Name, enforcer.UID), passwordKey))
	}
	args = append(args, "--redis-topology="+string(cmp.Or(external.Topology, v1alpha1.TopologyStandalone)))
	for _, addr := range external.Addresses {
		args = append(args, "--redis-addr="+addr)
	}
	if external.MasterName != "" {
		args = append(args, "--redis-master-name="+external.MasterName)
	}
	if external.Database != 0 {
		args = append(args, fmt.Sprintf("--redis-database=%d", external.Database))
	}
	if external.KeyPrefix != "" {
		args = append(args, "--redis-key-prefix="+external.KeyPrefix)
	}
	if ref := external.CredentialsSecretRef; ref != nil {
		args = append(args, "--redis-credentials-dir="+mountSecret(pod, "redis-credentials", ref.Name))
	}
	if external.TLS != nil {
		args = append(args, "--redis-tls")
		if name := external.TLS.ServerName; name != "" {
			args = append(args, "--redis-tls-server-name="+name)
		}
		if ref := external.TLS.SecretRef; ref != nil {
			args = append(args, "--redis-tls-dir="+mountSecret(pod, "redis-tls", ref.Name))
		}
	}
	return args
}

// serveUsage mounts the Secrets of the usage API, the list of bans and notifications, and returns the flags.
func serveUsage(enforcer *v1alpha1.RateLimitEnforcer, pod *corev1.PodSpec) (args []string) {
	file := func(flag, volume string, secret *v1alpha1.LocalRef, key string) {
		if secret != nil {
			args = append(args, flag+"="+mountSecret(pod, volume, secret.Name, key)+"/"+key)
		}
	}
	if api := enforcer.Spec.UsageAPI; api != nil {
		file("--usage-read-token-file", "usage-read", api.ReadTokenSecretRef, tokenKey)
		file("--usage-grant-token-file", "usage-grant", api.GrantTokenSecretRef, tokenKey)
	}
	if bans := enforcer.Spec.Bans; bans != nil {
		file("--bans-token-file", "bans", &bans.TokenSecretRef, tokenKey)
	}
	if notifications := enforcer.Spec.Notifications; notifications != nil {
		// The kubelet would put a variable of the pod in the place of $(NAME).
		args = append(args, "--notify-url="+strings.ReplaceAll(notifications.URL, "$", "$$"))
		file("--notify-secret-file", "notify", &notifications.SigningSecretRef, "secret")
	}
	for _, namespace := range slices.Sorted(slices.Values(enforcer.Spec.UsageNamespaces)) {
		args = append(args, "--usage-namespace="+namespace)
	}
	return args
}

// CheckService returns the Service of the check doors.
func CheckService(enforcer *v1alpha1.RateLimitEnforcer) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: enforcerMeta(enforcer),
		Spec: corev1.ServiceSpec{
			Selector: selector(enforcer.Name, names.ComponentEnforcer),
			Ports:    []corev1.ServicePort{servicePort("http", wire.HTTPPort, "http"), servicePort("grpc", wire.GRPCPort, "kubernetes.io/h2c")},
		},
	}
}

// DisruptionBudget lets one pod go at a time, which never blocks the draining of a node for good.
func DisruptionBudget(enforcer *v1alpha1.RateLimitEnforcer) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: enforcerMeta(enforcer),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   enforcerSelector(enforcer),
			MaxUnavailable:             new(intstr.FromInt32(1)),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}

// Autoscaler returns the enforcer's HorizontalPodAutoscaler. Without autoscaling it has only a name.
func Autoscaler(enforcer *v1alpha1.RateLimitEnforcer) *autoscalingv2.HorizontalPodAutoscaler {
	autoscaler := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: enforcerMeta(enforcer)}
	if scaling := enforcer.Spec.Autoscaling; scaling != nil {
		autoscaler.Spec = autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: autoscaler.Name},
			MinReplicas:    new(Replicas(enforcer)),
			MaxReplicas:    scaling.MaxReplicas,
			Metrics: []autoscalingv2.MetricSpec{{
				Type: autoscalingv2.ResourceMetricSourceType,
				Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{
					Type:               autoscalingv2.UtilizationMetricType,
					AverageUtilization: new(ptr.Deref(scaling.TargetCPUUtilization, defaultCPUUtilization)),
				}},
			}},
		}
	}
	return autoscaler
}
