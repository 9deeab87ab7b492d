package cli

import (
	"context"
	"os/user"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"

	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/wire"
)

// userName returns who the cluster takes the caller for or, without one, the local user. Whoever cannot
// be named may still act, since that may be urgent.
func (a *app) userName(ctx context.Context, c *cluster) string {
	lookUp := localUser
	if c != nil {
		lookUp = func() (string, error) { return c.user(ctx) }
	}
	name, err := lookUp()
	if err != nil {
		render.Line(a.ErrOut, "note: your name is not recorded: %v", err)
	}
	name = render.Safe(name)
	return strings.ToValidUTF8(name[:min(len(name), wire.MaxSignature)], "")
}

func localUser() (string, error) {
	current, err := user.Current()
	if err != nil {
		return "", err
	}
	return current.Username, nil
}

func (c *cluster) user(ctx context.Context) (string, error) {
	client, err := authenticationclient.NewForConfig(c.config)
	if err != nil {
		return "", err
	}
	review, err := client.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return review.Status.UserInfo.Username, nil
}
