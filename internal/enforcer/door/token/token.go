// Package token guards the check doors and the usage API with a bearer token that is kept in a file. In a cluster, a
// ServiceAccount's token opens the check doors too, for its own namespace.
package token

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/time/rate"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/door/checkapi"
	"github.com/headgate-dev/headgate/internal/enforcer/door/forwardauth"
	"github.com/headgate-dev/headgate/internal/enforcer/identity"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/enforcer/report"
	"github.com/headgate-dev/headgate/internal/wire"
)

// The file is polled, as the kubelet swaps a Secret's files behind symbolic links.
const reloadInterval = time.Second

type digest = [sha256.Size]byte

// Guard admits the callers that present a token from its file. A nil Guard admits all.
type Guard struct {
	path string
	// Digests have one length, so comparing them does not give away a token's.
	digests  atomic.Pointer[[]digest]
	failures rate.Sometimes
	// namespaces is nil outside a cluster.
	namespaces *identity.Namespaces
}

// Load reads a file of one token a line, and follows its changes until ctx ends. Two lines let
// callers move to a new token without a gap. An empty path gives a nil Guard.
func Load(ctx context.Context, path string) (*Guard, error) {
	if path == "" {
		return nil, nil
	}
	g := &Guard{path: path, failures: rate.Sometimes{Interval: time.Minute}}
	if err := g.read(); err != nil {
		return nil, fmt.Errorf("reading the token: %w", err)
	}
	go g.follow(ctx)
	return g, nil
}

func (g *Guard) follow(ctx context.Context) {
	for ticks := time.Tick(reloadInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := g.read(); err != nil {
			g.failures.Do(func() { slog.Error("keeping the last good token", "error", err) })
		}
	}
}

func (g *Guard) read() error {
	data, err := os.ReadFile(g.path)
	if err != nil {
		return err
	}
	if data, err = unicode.UTF8BOM.NewDecoder().Bytes(data); err != nil {
		return err
	}
	var digests []digest
	for i, line := range strings.Split(string(data), "\n") {
		line = strings.TrimSpace(line)
		if strings.ContainsFunc(line, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return fmt.Errorf("%s, line %d: a token must be printable ASCII without spaces", g.path, i+1)
		}
		if line != "" {
			digests = append(digests, sha256.Sum256([]byte(line)))
		}
	}
	if len(digests) == 0 {
		return fmt.Errorf("%s holds no token", g.path)
	}
	g.digests.Store(&digests)
	return nil
}

// AdmitsBearer reports whether the value of an Authorization header presents a token from the file.
func (g *Guard) AdmitsBearer(authorization string) bool { return g.isCheckToken(Bearer(authorization)) }

func (g *Guard) isCheckToken(token string) bool {
	if g == nil {
		return true
	}
	presented := sha256.Sum256([]byte(token))
	return slices.ContainsFunc(*g.digests.Load(), func(known digest) bool { return subtle.ConstantTimeCompare(presented[:], known[:]) == 1 })
}

// hasTargetToken reports whether a forward-auth check presents the token of the target that it asks about.
func hasTargetToken(r *http.Request, ticketKey []byte) bool {
	target := forwardauth.Target(r)
	return len(ticketKey) > 0 && target != "" &&
		subtle.ConstantTimeCompare([]byte(r.Header.Get(forwardauth.TokenHeader)), []byte(wire.TargetToken(ticketKey, target))) == 1
}

// Wrap guards the check API, forward-auth, or a handler that serves both. With a ticket key,
// forward-auth also takes each target's own token.
func (g *Guard) Wrap(engine *enforcer.Engine, ticketKey []byte, next http.Handler) http.Handler {
	if g == nil {
		return next
	}
	forwardAuth, checkAPI := engine.For(forwardauth.Abilities), engine.For(checkapi.Abilities)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, forwardauth.Prefix) {
			if status, message := g.refuseForwardAuth(r, ticketKey); status != 0 {
				forwardAuth.NoteRejection(report.RejectedToken)
				forwardauth.Refuse(w, r, status, forwardauth.TokenHeader, message)
				return
			}
			next.ServeHTTP(w, r)
			return
		}
		refuse := func(status int, message string) {
			checkAPI.NoteRejection(report.RejectedToken)
			reply.WriteJSON(w, status, map[string]string{"error": message, "field": "Authorization"})
		}
		target, isCheck := strings.CutPrefix(r.URL.Path, checkapi.CheckPrefix)
		switch scope, admitted := g.Admit(Bearer(r.Header.Get("Authorization"))); {
		case !admitted:
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(http.StatusUnauthorized, "Authorization must be Bearer and the check token"+g.Alternative())
		case isCheck && !scope.Allows(target):
			refuse(http.StatusForbidden, scope.Refusal())
		case scope != "":
			next.ServeHTTP(w, checkapi.Within(r, string(scope)))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// refuseForwardAuth returns zero for a check that may go on.
func (g *Guard) refuseForwardAuth(r *http.Request, ticketKey []byte) (status int, message string) {
	switch scope, admitted := g.Admit(r.Header.Get(forwardauth.TokenHeader)); {
	case !admitted && !hasTargetToken(r, ticketKey):
		return http.StatusUnauthorized, "the gateway must send the check token in " + forwardauth.TokenHeader + g.Alternative()
	case scope != "" && !scope.Allows(forwardauth.Target(r)):
		return http.StatusForbidden, scope.Refusal()
	}
	return 0, ""
}
