package usageapi

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/headgate-dev/headgate/internal/wire"
)

const maxBody = 16 << 10

var errNoKey = invalid("key", "is required: give it as status shows it, or * for a shared counter")

// parameters refuses one that it does not know: with "key" misspelt, an invoice would get every customer's rows.
func parameters(r *http.Request, known ...string) (url.Values, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, invalid("query", "must be percent-encoded")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case !slices.Contains(known, name):
			return nil, unknown(name, known)
		case len(values[name]) > 1 || values.Get(name) == "" && name != "next":
			return nil, invalid(name, "must be given once, with a value")
		}
	}
	return values, nil
}

func unknown(name string, known []string) error {
	return invalid(strings.ToValidUTF8(name[:min(len(name), 64)], ""), "is not known; this call takes "+strings.Join(known, ", "))
}

func (h *handler) usage(r *http.Request, policy string) (any, error) {
	query, err := parameters(r, "key", "limit", "tier")
	if err != nil {
		return nil, err
	} else if !query.Has("key") {
		return nil, errNoKey
	}
	return h.admin.Usage(r.Context(), wire.KeyRequest{Policy: policy, Key: query["key"], Limit: query.Get("limit"), Tier: query.Get("tier")})
}

func (h *handler) history(r *http.Request, policy string) (any, error) {
	query, err := parameters(r, "from", "to", "key", "limit", "next")
	if err != nil {
		return nil, err
	}
	return h.admin.History(r.Context(), wire.HistoryRequest{
		Policy: policy, From: query.Get("from"), To: query.Get("to"), Key: query["key"], Limit: query.Get("limit"), Next: query.Get("next"),
	})
}

type granted struct {
	// Repeated says that the grant had been made before.
	Repeated bool `json:"repeated"`
	wire.Quotas
}

func (h *handler) grant(r *http.Request, policy string) (any, error) {
	if r.URL.RawQuery != "" {
		return nil, invalid("query", "must be empty, as a grant's fields go in its body")
	}
	var id, key string
	var amount int64
	req := wire.KeyRequest{Policy: policy}
	if err := readObject(r, map[string]any{"id": &id, "key": &key, "limit": &req.Limit, "tier": &req.Tier, "amount": &amount}); err != nil {
		return nil, err
	}
	if req.Key = []string{key}; key == "" {
		return nil, errNoKey
	}
	step, made, err := h.admin.MakeGrant(r.Context(), req, id, func(wire.Unit) (int64, error) { return amount, nil })
	if err != nil {
		return nil, err
	}
	quota, err := h.admin.Engine.Quota(r.Context(), step)
	return granted{!made, wire.Quotas{Limits: []wire.Quota{quota}}}, err
}

// readObject decodes each member of the body into the field of its name, which is a string or an int64.
func readObject(r *http.Request, fields map[string]any) error {
	data, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	if errors.As(err, new(*http.MaxBytesError)) {
		return &problem{http.StatusRequestEntityTooLarge, "the body is over 16 KiB", ""}
	}
	var members map[string]json.RawMessage
	// Decoding would replace bytes that are not UTF-8, and so take two ids for one.
	if err != nil || !utf8.Valid(data) || json.Unmarshal(data, &members) != nil || members == nil {
		return invalid("body", "must be a JSON object, in UTF-8")
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if fields[name] == nil {
			return unknown(name, slices.Sorted(maps.Keys(fields)))
		}
		if json.Unmarshal(members[name], fields[name]) == nil {
			continue
		}
		if _, isText := fields[name].(*string); isText {
			return invalid(name, "must be a string")
		}
		return invalid(name, "must be a whole number; money is in millionths")
	}
	return nil
}
