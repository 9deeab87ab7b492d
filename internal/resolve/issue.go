package resolve

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

// Issue is a condition's reason and message.
type Issue struct{ Reason, Message string }

func (i *Issue) Error() string { return i.Message }

// Waits reports whether the issue may end with no edit of the policy, once something else is created, granted or mended.
func (i *Issue) Waits() bool {
	return slices.Contains([]string{
		v1alpha1.ReasonTargetNotFound, v1alpha1.ReasonEnforcerNotFound, v1alpha1.ReasonConsumersNotFound, v1alpha1.ReasonPricesNotFound,
		v1alpha1.ReasonSectionNotFound, v1alpha1.ReasonGatewayAPIMissing, v1alpha1.ReasonMissingPermission,
		v1alpha1.ReasonNumericTargetPort, v1alpha1.ReasonNotHTTP, v1alpha1.ReasonNoStorage,
	}, i.Reason)
}

func appendIssue(issues []Issue, issue *Issue) []Issue {
	if issue == nil {
		return issues
	}
	return append(issues, *issue)
}

// Issuef formats an Issue.
func Issuef(reason, format string, args ...any) *Issue {
	return &Issue{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns the issue of a spec with mistakes, or nil if there are none.
func Invalid(mistakes field.ErrorList) *Issue {
	if len(mistakes) == 0 {
		return nil
	}
	return &Issue{Reason: v1alpha1.ReasonInvalid, Message: ListSome(mistakes)}
}

// ListSome spells out the first few errors or warnings, and counts the rest.
func ListSome[T any](items []T) string {
	const most = 10
	var parts []string
	for _, item := range items[:min(len(items), most)] {
		parts = append(parts, fmt.Sprint(item))
	}
	if len(items) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(parts, "; ")
}
