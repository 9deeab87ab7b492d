// Package sidecars is the door at which sidecars ask about the requests that they carry, in the
// protocol of package ask.
//
// A sidecar takes an error for an outage, and may then let requests through. So whatever a client or a
// policy can bring about, an overload included, travels as an answer.
package sidecars

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/judge"
	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
	"github.com/headgate-dev/headgate/internal/enforcer/graceful"
	"github.com/headgate-dev/headgate/internal/enforcer/identity"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/enforcer/report"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
	"github.com/headgate-dev/headgate/internal/wire/ask"
)

// abilities is what the door can do. A killed enforcer's Concurrency slots stay taken for the LeaseTTL.
var abilities = rules.Door{Name: "sidecar", Integration: wire.IntegrationInPlace, SeesResponse: true, SeesBody: true, EditsBody: true, Answers: true, LeaseTTL: 10 * time.Second}

// Options configure the door. Logger and MaxConnectionAge are required.
type Options struct {
	// Namespaces is set in a cluster, where it alone says who is asking. Without it, a sidecar names its
	// target, and Token guards the door.
	Namespaces *identity.Namespaces
	Token      *token.Guard
	// Memory has an account for the streams of each namespace.
	Memory *budget.Budget
	Logger *slog.Logger
	// MaxConnectionAge is when a sidecar is asked to reconnect, which spreads the load over new replicas.
	MaxConnectionAge time.Duration
}

type door struct {
	options Options
	bench   *judge.Bench
}

// New returns the door's handler, for a graceful.Server.
func New(engine *enforcer.Engine, options Options) http.Handler {
	return &door{options, &judge.Bench{Engine: engine.For(abilities), Logger: options.Logger}}
}

// place is where a sidecar stands. Its target is empty if no policy covers it.
type place struct {
	target, section string
	pod             *rules.Pod
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	engine := d.bench.Engine
	if r.URL.Path != ask.Path || r.ProtoMajor != 2 {
		engine.NoteRejection(report.RejectedMalformed)
		reply.WriteError(w, http.StatusNotFound, "this port is for Headgate's sidecars, which ask at "+ask.Path+" over h2c")
		return
	}
	if graceful.ConnectionAge(r) > d.options.MaxConnectionAge {
		w.Header().Set("Connection", "close") // a GOAWAY, which lets the open streams run on
	}
	at, err := d.locate(r.Header)
	switch {
	case errors.Is(err, errNoTarget):
		engine.NoteRejection(report.RejectedMalformed)
		reply.WriteError(w, http.StatusBadRequest, err.Error())
	case err != nil:
		engine.NoteRejection(report.RejectedToken)
		reply.WriteError(w, http.StatusUnauthorized, err.Error())
	case at.target == "":
		if r.Method == http.MethodPost {
			engine.UnknownTarget.Inc()
		}
		w.WriteHeader(http.StatusNoContent)
	case r.Method == http.MethodPost:
		d.serve(w, r, at)
	case r.Header.Get(ask.ProblemHeader) == wire.ProblemNotHTTP:
		d.noteNotHTTP(at)
	}
}

// noteNotHTTP takes no text from the sidecar, since the status that shows it may be another team's.
func (d *door) noteNotHTTP(at place) {
	engine := d.bench.Engine
	var plan rules.Plan
	recorder := engine.Reporter.Recorder()
	recorder.Rules.Plan(&plan, &abilities, &rules.Request{Target: at.target, Section: at.section, Pod: at.pod}, engine.Passes(), engine.Now())
	for _, visit := range plan.Policies {
		recorder.Note(visit.Policy, wire.ProblemNotHTTP, func() string {
			return fmt.Sprintf("a sidecar of %s met TLS or another protocol, and carries only HTTP/1.1 and h2c without TLS; its log names the port", at.target)
		})
	}
}

var errNoTarget = errors.New("an enforcer in file mode needs the sidecar's port to have a target, as NAMESPACE/NAME")

func (d *door) locate(header http.Header) (place, error) {
	presented, port, set := token.Bearer(header.Get("Authorization")), header.Get(ask.PortHeader), d.bench.Engine.Rules()
	if d.options.Namespaces != nil {
		namespace, err := d.options.Namespaces.Of(presented)
		if err != nil {
			return place{}, fmt.Errorf("the sidecar needs a ServiceAccount token for this enforcer's audience: %w", err)
		}
		pod := &rules.Pod{Namespace: namespace, Port: port, Labels: readLabels(header.Get(ask.LabelsHeader))}
		return place{target: set.ServiceOf(pod), pod: pod}, nil
	}
	target := header.Get(ask.TargetHeader)
	switch _, admitted := d.options.Token.Admit(presented); {
	case !admitted:
		return place{}, errors.New("the sidecar's tokenFile must hold the check token")
	case target == "":
		return place{}, errNoTarget
	case !set.Names(&abilities, target):
		return place{}, nil
	}
	return place{target: target, section: port}, nil
}

func readLabels(text string) map[string]string {
	query, _ := url.ParseQuery(text) // what cannot be read is no label
	labels := make(map[string]string, len(query))
	for name, values := range query {
		labels[name] = values[0]
	}
	return labels
}
