package lint

import (
	"errors"
	"fmt"
	"slices"

	"github.com/headgate-dev/headgate/internal/wire"
	"github.com/headgate-dev/headgate/internal/wire/jwks"
)

// keySet names the inline keys whose tokens will not verify. Issuers publish keys for encryption
// beside those, so such a key is a mistake only where there is no other.
func (w *warnings) keySet(jwt *wire.JWT) {
	if jwt == nil || jwt.JWKS == "" {
		return
	}
	keys, _ := jwks.Parse(jwt.JWKS) // the compiler has checked it
	anySigns := slices.ContainsFunc(keys, func(key jwks.Key) bool { return key.Err == nil })
	for i, key := range keys {
		if key.Err != nil && (!anySigns || !errors.Is(key.Err, jwks.ErrEncryption)) {
			w.add("spec.jwt.jwks", fmt.Sprintf("keys[%d] cannot verify any token, because %v: replace or remove it", i, key.Err))
		}
	}
}
