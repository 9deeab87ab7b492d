package lint_test

import (
	"fmt"
	"testing"

	"github.com/headgate-dev/headgate/internal/lint"
)

func TestAnInlineKeyThatVerifiesNothingIsNamed(t *testing.T) {
	const (
		numbers    = `"kty":"OKP","crv":"Ed25519","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"`
		good       = `{` + numbers + `}`
		encryption = `{` + numbers + `,"use":"enc"}`
	)
	for keys, want := range map[string]string{
		good + "," + encryption: "[]",
		encryption:              "[spec.jwt.jwks: keys[0] cannot verify any token, because it is for encryption: replace or remove it]",
		good + `,{"kty":"RSA"}`: "[spec.jwt.jwks: keys[1] cannot verify any token, because its n is missing or not base64: replace or remove it]",
	} {
		policy := compiled(t, "", "")
		policy.JWT.JWKSURI, policy.JWT.JWKS = "", `{"keys":[`+keys+`]}`
		if got := fmt.Sprint(lint.Policy(policy)); got != want {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}
