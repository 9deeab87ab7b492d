package export

import (
	"crypto/sha256"
	"encoding/hex"
)

// Digest stands for any text in an identifier that may have only letters and digits. Vendors store
// those identifiers, so it must never change.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:5])
}
