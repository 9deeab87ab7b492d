package notify

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/text/encoding/unicode"
)

// minSecret is the least that Standard Webhooks allows, in bytes.
const minSecret = 24

// ReadSecrets reads a file with one signing secret on each line. Two let a receiver move to a new one without a gap.
func ReadSecrets(path string) (secrets []*webhooks.Webhook, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = unicode.UTF8BOM.NewDecoder().Bytes(data)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the signing secret: %w", err)
	}
	for _, text := range strings.Fields(string(data)) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(text, "whsec_"))
		if err != nil || len(key) < minSecret {
			return nil, fmt.Errorf("a signing secret must be whsec_ and at least %d bytes in base64, on one line, as from: echo whsec_$(openssl rand -base64 32)", minSecret)
		}
		secret, _ := webhooks.NewWebhookRaw(key) // fails only for an empty key
		secrets = append(secrets, secret)
	}
	if len(secrets) == 0 {
		return nil, fmt.Errorf("%s holds no signing secret", path)
	}
	return secrets, nil
}
