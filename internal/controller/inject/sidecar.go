package inject

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Name is that of the sidecar's container, and of its volume.
const Name = "headgate-sidecar"

const (
	// metricsPort names the probe port for config/monitoring/podmonitor.yaml. It is not "metrics", by which a
	// Service or a monitor may find the application's own.
	metricsPort = "headgate-stats"
	// renamedEnv says what became of the application's port names, so that a copy of the pod can get them back.
	renamedEnv = "HEADGATE_RENAMED_PORTS"
	// Kubernetes mounts its API token here in every container, unless something else is.
	mountPath  = "/var/run/secrets/kubernetes.io/serviceaccount"
	labelsFile = "labels"
	// imageUser is the one in the Dockerfile.
	imageUser = 65532
)

// sidecar grows with each port that it takes over.
type sidecar struct {
	config    wire.Sidecar
	renamed   map[string]string
	enforcers []Enforcer
}

func (s *sidecar) add(port corev1.ContainerPort, listen int, enforcer Enforcer) {
	s.config.Ports = append(s.config.Ports, wire.SidecarRoute{
		Name: port.Name, Listen: listen, Forward: int(port.ContainerPort),
		Enforcer: enforcer.Address(), TokenFile: path.Join(mountPath, enforcer.tokenFile()), DenyWhenUnreachable: enforcer.DenyWhenUnreachable,
	})
	if !slices.Contains(s.enforcers, enforcer) {
		s.enforcers = append(s.enforcers, enforcer)
	}
}

func (e Enforcer) tokenFile() string { return e.Namespace + "." + e.Name + ".token" }

func (s *sidecar) container(pod *corev1.Pod, image string) corev1.Container {
	s.config.LabelsFile = path.Join(mountPath, labelsFile)
	config, _ := json.Marshal(s.config) // both hold only plain values
	renamed, _ := json.Marshal(s.renamed)
	container := corev1.Container{
		Name: Name, Image: image, Command: []string{"/sidecar"},
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Env: []corev1.EnvVar{
			{Name: wire.SidecarEnv, Value: string(config)},
			{Name: renamedEnv, Value: string(renamed)},
			{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "status.podIPs"}}},
		},
		// The application starts once this has passed. It is patient, for a busy node. A mesh would send an
		// HTTP probe through its own proxy, which may start only after this container.
		StartupProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"/sidecar", "ready"}}},
			PeriodSeconds: 1, TimeoutSeconds: 5, FailureThreshold: 120,
		},
		// It gets its signal only once the application has gone, and must send clients away before that.
		Lifecycle:                &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"/sidecar", "drain"}}}},
		VolumeMounts:             []corev1.VolumeMount{{Name: Name, MountPath: mountPath, ReadOnly: true}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), RunAsUser: userFor(pod),
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	// A profile that was written for the application may forbid what the sidecar needs.
	if profile := cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{}).SeccompProfile; profile == nil || profile.Type == corev1.SeccompProfileTypeLocalhost {
		container.SecurityContext.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	}
	for _, route := range s.config.Ports {
		container.Ports = append(container.Ports, corev1.ContainerPort{Name: route.Name, ContainerPort: int32(route.Listen), Protocol: corev1.ProtocolTCP})
	}
	metrics := corev1.ContainerPort{Name: metricsPort, ContainerPort: int32(s.config.ProbePort), Protocol: corev1.ProtocolTCP}
	if _, takenOver := s.renamed[metricsPort]; takenOver || declared(pod)[intstr.FromString(metricsPort)] {
		metrics.Name = ""
	}
	container.Ports = append(container.Ports, metrics)
	return container
}

// userFor prefers the pod's user, and then the application's, since OpenShift admits only those that it
// assigned. With neither, the image's own applies. A pod's root would keep the sidecar from starting.
func userFor(pod *corev1.Pod) *int64 {
	if context := pod.Spec.SecurityContext; context != nil && context.RunAsUser != nil {
		if *context.RunAsUser == 0 {
			return new(int64(imageUser))
		}
		return nil
	}
	for container := range serving(pod) {
		if context := container.SecurityContext; len(container.Ports) > 0 && context != nil && context.RunAsUser != nil && *context.RunAsUser != 0 {
			return new(*context.RunAsUser)
		}
	}
	return nil
}

func (s *sidecar) volume() corev1.Volume {
	sources := []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
		{Path: labelsFile, FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.labels"}},
	}}}}
	for _, enforcer := range s.enforcers {
		sources = append(sources, corev1.VolumeProjection{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
			Audience: wire.Audience(enforcer.Namespace, enforcer.Name), Path: enforcer.tokenFile(),
			// The kubelet renews it with a fifth left, which is how long an outage of the API server may last.
			ExpirationSeconds: new(int64(24 * 60 * 60)),
		}})
	}
	return corev1.Volume{Name: Name, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}}
}

func hasOwnName(container corev1.Container) bool { return container.Name == Name }

func isOwnVolume(volume corev1.Volume) bool { return volume.Name == Name }

func env(container *corev1.Container, name string) string {
	for _, variable := range container.Env {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

// find returns a pod's sidecar, or nil.
func find(pod *corev1.Pod) *corev1.Container {
	if i := slices.IndexFunc(pod.Spec.InitContainers, hasOwnName); i >= 0 && env(&pod.Spec.InitContainers[i], wire.SidecarEnv) != "" {
		return &pod.Spec.InitContainers[i]
	}
	return nil
}

func sameSidecar(old, fresh *corev1.Container) bool {
	return old != nil && slices.Equal(old.Command, fresh.Command) && slices.Equal(old.Ports, fresh.Ports) &&
		env(old, wire.SidecarEnv) == env(fresh, wire.SidecarEnv) && env(old, renamedEnv) == env(fresh, renamedEnv)
}

// Config returns what a pod's sidecar was told, which is nothing if it has none.
func Config(pod *corev1.Pod) (config wire.Sidecar) {
	if container := find(pod); container == nil || json.Unmarshal([]byte(env(container, wire.SidecarEnv)), &config) != nil {
		return wire.Sidecar{}
	}
	return config
}

// removeSidecar gives the application its port names back.
func removeSidecar(pod *corev1.Pod) {
	container := find(pod)
	if container == nil {
		return
	}
	var renamed map[string]string
	_ = json.Unmarshal([]byte(env(container, renamedEnv)), &renamed) // without it, the names stay
	pod.Spec.InitContainers = slices.DeleteFunc(pod.Spec.InitContainers, hasOwnName)
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, isOwnVolume)
	delete(pod.Labels, names.SidecarLabel)
	for _, name := range slices.Sorted(maps.Keys(renamed)) {
		renamePort(pod, renamed[name], name)
	}
}
