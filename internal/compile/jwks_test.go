package compile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/compile"
)

func TestAnInlineKeySetIsRefusedOnlyIfItIsPrivateOrUnreadable(t *testing.T) {
	const (
		numbers = `"kty":"OKP","crv":"Ed25519","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"`
		good    = `{` + numbers + `}`
		unknown = `{"kty":"EC","crv":"secp256k1","x":"AQAB","y":"AQAB"}`
	)
	for keys, refusal := range map[string]string{
		`{` + numbers + `,"x5c":["AAAA"],"x5t":"in hex"}`: "",
		unknown + "," + good:                              "",
		`{` + numbers + `,"use":"enc"}`:                   "",
		unknown:                                           "keys[0] cannot be read, so fix or remove it: its kty and crv",
		good + `,{` + numbers + `,"d":"secret"}`:          "keys[1] is a private or shared key",
		good + `,{"kty":"EC","crv":"other","d":"secret"}`: "keys[1] is a private or shared key",
		"": "at least one key",
	} {
		_, errs := compile.Policy(policy(t, `jwt: {issuer: a, jwks: '{"keys":[`+keys+`]}'}`, "window: 1m"), compile.Inputs{})
		if got := fmt.Sprint(errs); (len(errs) == 0) != (refusal == "") || !strings.Contains(got, refusal) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s, want %q", keys, got, refusal)
		}
	}
}
