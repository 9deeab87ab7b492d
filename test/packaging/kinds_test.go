//go:build packaging

package packaging

import (
	"fmt"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// withoutCRD checks the kinds whose CRDs are in no module that Headgate uses.
var withoutCRD = map[schema.GroupKind]func(*testing.T, fields) error{
	{Group: "monitoring.coreos.com", Kind: "PodMonitor"}:     fits[monitoringv1.PodMonitor],
	{Group: "monitoring.coreos.com", Kind: "PrometheusRule"}: fits[monitoringv1.PrometheusRule],
	{Group: "traefik.io", Kind: "IngressRoute"}:              fits[ingressRoute],
	{Group: "traefik.io", Kind: "Middleware"}:                isRunByTraefik,
}

func fits[T any](_ *testing.T, object fields) error {
	return runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object, new(T), true)
}

// ingressRoute has the fields of Traefik's that the docs use.
type ingressRoute struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Routes []struct {
			Kind        string `json:"kind"`
			Match       string `json:"match"`
			Middlewares []struct {
				Name string `json:"name"`
			} `json:"middlewares"`
			Services []struct {
				Name string `json:"name"`
				Port int32  `json:"port"`
			} `json:"services"`
		} `json:"routes"`
	} `json:"spec"`
}

// isRunByTraefik holds a Middleware to the one of its name in the sample that test/gateways gives to Traefik.
func isRunByTraefik(t *testing.T, object fields) error {
	var sample fields
	if err := yaml.Unmarshal([]byte(read(t, "config/samples/gateways/traefik-dynamic.yaml")), &sample); err != nil {
		return err
	}
	name, _, _ := unstructured.NestedString(object, "metadata", "name")
	if run, _, _ := unstructured.NestedFieldNoCopy(sample, "http", "middlewares", name); !isPartOf(object["spec"], run) {
		return fmt.Errorf("the Middleware %s is %v, but Traefik is tested with %v", name, object["spec"], run)
	}
	return nil
}

func isPartOf(part, whole any) bool {
	members, isObject := part.(fields)
	if !isObject {
		return part != nil && fmt.Sprint(part) == fmt.Sprint(whole)
	}
	all, _ := whole.(fields)
	for name, member := range members {
		if !isPartOf(member, all[name]) {
			return false
		}
	}
	return all != nil
}

func TestTheMonitoringObjectsFitTheOperatorsTypes(t *testing.T) {
	objects := objectsIn(t, render(t, "default", "--set", "monitoring.podMonitor=true,monitoring.alerts=true"))
	for _, name := range []string{"PodMonitor/headgate-enforcers", "PodMonitor/headgate-manager", "PrometheusRule/headgate"} {
		if err := withoutCRD[objects[name].GroupVersionKind().GroupKind()](t, objects[name].Object); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
