package meter

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// AskForCheapEncoding narrows a request's Accept-Encoding to what takes little memory to read.
// That also keeps a client from choosing an encoding in which the cost cannot be read at all. It
// adds nothing that the client refuses, and leaves a header that needs no change as it was sent.
func AskForCheapEncoding(header http.Header) {
	offers := parseAcceptEncoding(header["Accept-Encoding"])
	narrow := true
	for name := range offers { // whatever its weight, as some servers look only for the name
		narrow = narrow && (name == "identity" || name == "gzip" || name == "deflate")
	}
	if narrow {
		return
	}
	asked := offers.among("gzip", "deflate")
	if offers.accepts("identity") {
		asked = append(asked, "identity")
	} else if len(asked) == 0 {
		asked = append(offers.among("zstd", "br"), "identity;q=0")
	} else {
		asked = append(asked, "identity;q=0")
	}
	header.Set("Accept-Encoding", strings.Join(asked, ", "))
}

// offers says, for each coding that an Accept-Encoding names, whether the client takes it.
type offers map[string]bool

func parseAcceptEncoding(lines []string) offers {
	parsed := offers{}
	for item := range strings.SplitSeq(strings.ToLower(strings.Join(lines, ",")), ",") {
		name, parameter, _ := strings.Cut(item, ";")
		weight, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(parameter), "q="), 64)
		if name = strings.TrimSpace(name); name != "" {
			parsed[name] = parsed[name] || err != nil || weight != 0
		}
	}
	return parsed
}

// accepts follows RFC 9110, section 12.5.3.
func (o offers) accepts(coding string) bool {
	for _, name := range []string{coding, "*"} {
		if accepted, named := o[name]; named {
			return accepted
		}
	}
	return coding == "identity"
}

func (o offers) among(codings ...string) []string {
	return slices.DeleteFunc(codings, func(coding string) bool { return !o.accepts(coding) })
}
