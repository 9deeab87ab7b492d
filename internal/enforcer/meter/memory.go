package meter

import (
	"net/http"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	parserBytes = 16 << 10
	// UsualBytes is the most that a meter takes if the upstream heeds AskForCheapEncoding.
	UsualBytes = parserBytes + 56<<10
	// The window of zstd or brotli is stated in the body, after the response has begun to pass.
	// These are for the largest.
	zstdBytes   = maxZstdWindow + 1<<20
	brotliBytes = 17 << 20
)

// ReadsBody reports whether any of the costs is in the body.
func ReadsBody(costs []*wire.ResponseCost) bool {
	return slices.ContainsFunc(costs, func(cost *wire.ResponseCost) bool { return len(cost.JSONPointers) > 0 })
}

// Bytes returns the most memory that reading the body of a response with this header takes.
func Bytes(header http.Header) int64 {
	switch strings.ToLower(header.Get("Content-Encoding")) {
	case "gzip", "x-gzip", "deflate":
		return UsualBytes
	case "zstd":
		return zstdBytes
	case "br":
		return brotliBytes
	}
	return parserBytes
}
