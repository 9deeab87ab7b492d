package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
	"github.com/headgate-dev/headgate/internal/enforcer/door/usageapi"
	"github.com/headgate-dev/headgate/internal/enforcer/notify"
)

// usageSettings are the flags of the usage API and of notifications.
type usageSettings struct {
	readTokenFile, grantTokenFile string
	notifyURL, notifySecretFile   string
	namespaces                    []string
}

func (u *usageSettings) define(flags *pflag.FlagSet) {
	flags.StringVar(&u.readTokenFile, "usage-read-token-file", "", "`file` with the token for /v1/usage and /v1/history (default off)")
	flags.StringVar(&u.grantTokenFile, "usage-grant-token-file", "", "`file` with the token for /v1/grants (default off)")
	flags.StringVar(&u.notifyURL, "notify-url", "", "`URL` that gets an event for each threshold and ban (default off)")
	flags.StringVar(&u.notifySecretFile, "notify-secret-file", "", "`file` with the secret that signs those events")
	flags.StringArrayVar(&u.namespaces, "usage-namespace", nil, "with --enforcer: a further `namespace` that the usage API and events serve; may be repeated")
}

func (u *usageSettings) check(*pflag.FlagSet) error {
	if (u.notifyURL == "") != (u.notifySecretFile == "") {
		return errors.New("--notify-url and --notify-secret-file go together, since every event is signed")
	}
	parsed, err := url.Parse(u.notifyURL)
	if u.notifyURL != "" && (err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
		return errors.New("--notify-url must start with https:// or http://, and name a host") // it may hold a token
	}
	return nil
}

// serves returns the test for the policies of an enforcer, which is empty in file mode. A cluster
// policy is an administrator's, who has chosen the enforcer.
func (u *usageSettings) serves(enforcer string) func(policy string) bool {
	own, _, _ := strings.Cut(enforcer, "/")
	return func(policy string) bool {
		namespace, _, _ := strings.Cut(policy, "/")
		return enforcer == "" || namespace == own || namespace == "" || slices.Contains(u.namespaces, namespace)
	}
}

func (u *usageSettings) api(ctx context.Context, enforcer string) (options usageapi.Options, err error) {
	options.Serves = u.serves(enforcer)
	if options.Read, err = token.Load(ctx, u.readTokenFile); err != nil {
		return options, fmt.Errorf("--usage-read-token-file: %w", err)
	}
	if options.Grant, err = token.Load(ctx, u.grantTokenFile); err != nil {
		return options, fmt.Errorf("--usage-grant-token-file: %w", err)
	}
	return options, nil
}

// notifications returns nil if there are none.
func (u *usageSettings) notifications(enforcer string) (*notify.Options, error) {
	if u.notifyURL == "" {
		return nil, nil
	}
	if _, err := notify.ReadSecrets(u.notifySecretFile); err != nil {
		return nil, fmt.Errorf("--notify-secret-file: %w", err)
	}
	return &notify.Options{URL: u.notifyURL, SecretFile: u.notifySecretFile, Serves: u.serves(enforcer)}, nil
}
