package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// Redis says where an enforcer keeps its counters.
//
// +kubebuilder:validation:XValidation:rule="!has(self.managed) || !has(self.external)",message="set only one of managed and external"
type Redis struct {
	// managed configures a Redis that the manager runs, which is the default. It
	// has a generated password, writes an append-only file and never evicts keys.
	// A NetworkPolicy admits only its enforcer and the manager.
	// +optional
	Managed *ManagedRedis `json:"managed,omitempty"`

	// external connects to a Redis or Valkey that you run. Set it instead of
	// managed.
	// +optional
	External *ExternalRedis `json:"external,omitempty"`

	// timeout is how long a request waits for Redis before onStoreError applies,
	// from 1ms to 1m. The default is 100ms.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!self.contains('d') && duration(self) >= duration('1ms') && duration(self) <= duration('1m')",message="must be from 1ms to 1m"
	Timeout Duration `json:"timeout,omitempty"`
}

// ManagedRedis is a Redis that the manager runs.
type ManagedRedis struct {
	// maxMemory is the most memory that Redis may use for counters. The default is
	// 256Mi. The Degraded condition reports when Redis is full. Changing it keeps
	// the counters. Without storage, the manager changes it in the running pod,
	// and Degraded reports if that is not possible.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('1Mi'))",message="must be at least 1Mi: write a size such as 256Mi"
	MaxMemory *resource.Quantity `json:"maxMemory,omitempty"`

	// storage keeps the counters on a PersistentVolume. Without it, the counters
	// are lost when the Redis pod is replaced. Adding or removing storage makes
	// Redis start empty, so the change waits until you restart the pod.
	// +optional
	Storage *Storage `json:"storage,omitempty"`

	// pod adjusts the Redis pod. Without storage, replacing the pod loses the
	// counters, so any change except to its memory waits until you restart the
	// pod. The Degraded condition reports a change that is waiting.
	// +optional
	Pod *PodSettings `json:"pod,omitempty"`
}

// Storage is the volume of a managed Redis.
type Storage struct {
	// size is the volume's size, such as 1Gi.
	// +required
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('1Mi'))",message="must be at least 1Mi: write a size such as 1Gi"
	Size resource.Quantity `json:"size"`

	// storageClassName names the volume's StorageClass. The default is the
	// cluster's.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	StorageClassName *string `json:"storageClassName,omitempty"`
}

// ExternalRedis is a Redis or Valkey that the manager does not run.
//
// +kubebuilder:validation:XValidation:rule="(has(self.masterName) && size(self.masterName) > 0) == (self.?topology.orValue('Standalone') == 'Sentinel')",message="topology: Sentinel and masterName go together: set both or neither"
// +kubebuilder:validation:XValidation:rule="self.?topology.orValue('Standalone') != 'Standalone' || size(self.addresses) == 1",message="a Standalone Redis has one address: remove the others or set topology"
// +kubebuilder:validation:XValidation:rule="self.?topology.orValue('Standalone') != 'Cluster' || self.?database.orValue(0) == 0",message="Redis Cluster has only database 0: remove database"
type ExternalRedis struct {
	// topology is Standalone, Sentinel or Cluster. The default is Standalone.
	// +optional
	Topology RedisTopology `json:"topology,omitempty"`

	// addresses lists servers as host:port. For Standalone, give the one server.
	// For Sentinel, give the sentinels. For Cluster, give some of the nodes.
	// +required
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=259
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^([-_.a-zA-Z0-9]+|[[][0-9a-fA-F:.]+[]]):[0-9]{1,5}$')",message="must be host:port, such as redis.data:6379, without a scheme"
	Addresses []string `json:"addresses"`

	// masterName is the name under which the sentinels know the primary. Set it
	// only with topology: Sentinel, which requires it.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[-_.a-zA-Z0-9]*$`
	MasterName string `json:"masterName,omitempty"`

	// database is the database's number. The default is 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	Database int32 `json:"database,omitempty"`

	// credentialsSecretRef names a Secret with any of the keys username, password
	// and sentinelPassword. A change takes effect without a restart.
	// +optional
	CredentialsSecretRef *LocalRef `json:"credentialsSecretRef,omitempty"`

	// tls turns on TLS. With the empty value {}, the enforcer trusts the public
	// certificate authorities.
	// +optional
	TLS *RedisTLS `json:"tls,omitempty"`

	// keyPrefix is the prefix of every key that Headgate stores in Redis. The
	// default is "headgate".
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[-_.:a-zA-Z0-9]+$`
	KeyPrefix string `json:"keyPrefix,omitempty"`
}

// RedisTopology is the shape of an external Redis.
//
// +kubebuilder:validation:Enum=Standalone;Sentinel;Cluster
type RedisTopology string

// The topologies.
const (
	TopologyStandalone RedisTopology = "Standalone"
	TopologySentinel   RedisTopology = "Sentinel"
	TopologyCluster    RedisTopology = "Cluster"
)

// RedisTLS sets up TLS to an external Redis.
type RedisTLS struct {
	// secretRef names a Secret with ca.crt and, for a client certificate, tls.crt
	// and tls.key. A change takes effect without a restart.
	// +optional
	SecretRef *LocalRef `json:"secretRef,omitempty"`

	// serverName is the name that every server's certificate must have. It
	// defaults to the host that the enforcer connects to. Set it for a Cluster or
	// Sentinel that announces IP addresses.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-_.a-zA-Z0-9]+$`
	ServerName string `json:"serverName,omitempty"`
}
