package meter

import (
	"bytes"
	"compress/flate"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestOnlyCheapEncodingsThatTheClientTakesAreAskedFor(t *testing.T) {
	for sent, want := range map[string]string{
		"":                        "",
		"identity":                "identity",
		"GZIP;q=0.5,deflate":      "GZIP;q=0.5,deflate",
		"gzip, deflate, br, zstd": "gzip, deflate, identity",
		"zstd":                    "identity",
		"gzip\nbr":                "gzip, identity",
		"snappy, dcb, compress":   "identity",
		"gzip;q=0, br":            "identity",
		"gzip, zstd;q=0":          "gzip, identity",
		"*":                       "gzip, deflate, identity",
		"gzip; q=0.0, *":          "deflate, identity",
		"gzip, zstd, *;q=0":       "gzip, identity;q=0",
		"br, identity;q=0":        "br, identity;q=0",
		"snappy, identity;q=0":    "identity;q=0",
	} {
		header := http.Header{"Accept-Encoding": strings.Split(sent, "\n")}
		if AskForCheapEncoding(header); strings.Join(header["Accept-Encoding"], "\n") != want {
			t.Errorf("%q became %q, want %q", sent, header["Accept-Encoding"], want)
		}
	}
}

func TestDeflateWithoutItsWrapperIsRead(t *testing.T) {
	var body bytes.Buffer
	encoder, _ := flate.NewWriter(&body, flate.DefaultCompression)
	_, _ = io.WriteString(encoder, chatStream)
	_ = encoder.Close()
	if got, err := measure(newMeter(eventsType, "deflate", total), body.Bytes(), 1); got != 80 || err != nil {
		t.Errorf("cost %d, error %v; want 80", got, err)
	}
}
