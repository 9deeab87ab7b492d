package rules

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Explanation is how one policy treats a request.
type Explanation struct {
	Policy   string `json:"policy"`
	ClientIP string `json:"clientIP,omitempty"`
	// Notes tell of headers and tokens that the request has, but that do not count.
	Notes []string `json:"notes,omitempty"`
	// CORS says what the policy's cors does for a request that has an Origin.
	CORS     string `json:"cors,omitempty"`
	Consumer string `json:"consumer,omitempty"`
	Tier     string `json:"tier,omitempty"`
	// Exemption names the entry of exempt that the request matches.
	Exemption string `json:"exemption,omitempty"`
	// NotExempt says why no entry does.
	NotExempt string            `json:"notExempt,omitempty"`
	Tiers     []TierExplanation `json:"tiers,omitempty"`
	// Refusal says why the request is turned away before any limit is asked.
	Refusal string `json:"refusal,omitempty"`
	// Model is the one that the request calls, in a policy that knows of models.
	Model       string            `json:"model,omitempty"`
	Expressions []ExpressionValue `json:"expressions,omitempty"`
	// Limits has a limit once for each of its keys, of which a repeated cookie makes several.
	Limits []LimitExplanation `json:"limits"`
}

// TierExplanation is why a request is, or is not, in a tier.
type TierExplanation struct {
	Name    string `json:"name"`
	Applies bool   `json:"applies"`
	Reason  string `json:"reason"`
}

// LimitExplanation is how one limit treats a request.
type LimitExplanation struct {
	Name      string         `json:"name"`
	Algorithm wire.Algorithm `json:"algorithm"`
	Mode      wire.Mode      `json:"mode"`
	// Applies is set if the request is charged to the counter below. Reason says why it is not.
	Applies bool   `json:"applies"`
	Reason  string `json:"reason,omitempty"`
	Key     string `json:"key,omitempty"`
	Cost    int64  `json:"cost,omitempty"`
	Limit   int64  `json:"limit"`
	// Unit is empty for requests. With one, Cost is the deposit. Money is in millionths.
	Unit     wire.Unit      `json:"unit,omitempty"`
	Burst    int64          `json:"burst,omitempty"`
	WindowMs int64          `json:"windowMs,omitempty"`
	Calendar *wire.Calendar `json:"calendar,omitempty"`
	// Statuses lists those that keep the charge, such as "302 or 4xx". It is empty if all do.
	Statuses string `json:"statuses,omitempty"`
}

var bypassReasons = map[bypass]string{
	disabled:     "it is disabled",
	preflight:    "the request is a CORS preflight, and the limit does not name OPTIONS",
	keySkipped:   "a part of its key is missing, and whenKeyMissing is Skip",
	unlimited:    "the tier is unlimited",
	noModel:      "the request runs no model",
	refused:      "the request cannot be read or priced",
	free:         "the request costs nothing",
	keyMissing:   "a part of its key is missing, and whenKeyMissing is Deny",
	keyAmbiguous: "a part of its key has several different values, or the path has several meanings",
}

// Explain says how the policy treats a request at a door that sees bodies and responses, with no passes.
func (p *Policy) Explain(req *Request, now time.Time) Explanation {
	var pl Plan
	pl.begin(&Door{SeesResponse: true, SeesBody: true, EditsBody: true}, req, &Passes{}, now)
	pl.view.Target, pl.Policies = req.Target, []Visit{{Policy: p}}
	denied := pl.identify(p)
	x := Explanation{Policy: p.ID, Consumer: pl.view.Consumer, Tier: pl.caller.tier}
	if client := newKeyPart(pl.view.Client.String(), p.hidesClient, false); client.value != "" {
		x.ClientIP = client.show()
	}
	if pl.caller.untrustedProxy {
		x.Notes = append(x.Notes, p.ClientIP.Header+" is ignored, since the peer is not in clientIP.trustedProxies")
	}
	if pl.view.Client.Unreadable {
		x.Notes = append(x.Notes, p.ClientIP.Header+" has an entry that is no address, so the proxy that wrote it counts as the client")
	}
	switch err := pl.caller.tokenError; {
	case errors.Is(err, errNoToken) && p.JWT.Token != nil:
		x.Notes = append(x.Notes, "no claims count: the request has no token in "+p.token.String())
	case err != nil:
		x.Notes = append(x.Notes, "no claims count: "+err.Error())
	}
	x.CORS = pl.explainCORS(p)
	for i := range p.Tiers {
		x.Tiers = append(x.Tiers, pl.explainTier(p, i))
	}
	var overruled string
	if i := p.exempt.First(&pl.view); i >= 0 {
		x.Exemption = fmt.Sprintf("exempt[%d]", i)
		overruled = "the request is exempt"
	} else if denied.Status != 0 && p.Mode == wire.ModeEnforce {
		pl.refuse(denied)
		overruled = "the request is refused"
	}
	if x.Exemption == "" {
		x.NotExempt = p.exempt.WhyNot(&pl.view)
	}
	if p.answers(req) && pl.Refusal.Status == 0 {
		overruled = "the request is for quotaPath, which is free"
	}
	for _, l := range p.Limits {
		x.Limits = append(x.Limits, pl.explainLimit(l, overruled)...)
	}
	if x.Expressions = pl.explainExpressions(p); p.knowsModels {
		x.Model = strings.Join(pl.view.Values(match.Source{From: wire.FromModel}), "")
	}
	if pl.Refusal.Status != 0 {
		x.Refusal = fmt.Sprintf("%d: %s", pl.Refusal.Status, pl.Refusal.Message)
	}
	return x
}

func (pl *Plan) explainCORS(p *Policy) string {
	switch req := pl.Request; {
	case p.CORS == nil || p.Mode == wire.ModeDisabled || req.Header["Origin"] == nil:
		return ""
	case pl.CORS.Origin == "":
		return "the Origin is not in cors.allowOrigins"
	case !pl.caller.preflight && strings.EqualFold(req.Method, http.MethodOptions):
		return "the page may read the answer, but this is no preflight, which has Access-Control-Request-Method and no credential or body"
	}
	return "the page may read the answer"
}

func (pl *Plan) explainTier(p *Policy, i int) TierExplanation {
	x := TierExplanation{Name: p.Tiers[i].Name, Applies: p.Tiers[i].Name == pl.caller.tier}
	switch entry := p.tiers[i].First(&pl.view); {
	case x.Applies && entry >= 0:
		x.Reason = fmt.Sprintf("match[%d] holds", entry)
	case x.Applies:
		x.Reason = "it is the consumer's tier"
	case entry >= 0:
		x.Reason = fmt.Sprintf("it matches, but tier %q comes first", pl.caller.tier)
	case len(p.tiers[i]) == 0:
		x.Reason = "it has no match, and is not the consumer's tier"
	default:
		x.Reason = p.tiers[i].WhyNot(&pl.view)
	}
	return x
}

func (pl *Plan) explainLimit(l *Limit, overruled string) (all []LimitExplanation) {
	step := pl.stepOf(l)
	rule := cmp.Or(step.Rule(), &store.Rule{})
	x := LimitExplanation{
		Name: l.Name, Algorithm: l.Algorithm, Mode: l.Mode, Reason: overruled,
		Limit: rule.Limit, Unit: l.Unit, Burst: rule.Burst, WindowMs: l.WindowMs, Calendar: l.Calendar, Statuses: countedStatuses(l.Limit),
	}
	if overruled != "" {
		return append(all, x)
	}
	first := len(pl.Steps)
	why := pl.addLimit(l)
	if why == charged && step.Rule() == nil {
		why = unlimited
	}
	switch why {
	case charged:
		for i := first; i < len(pl.Steps); i++ {
			x.Applies, x.Key, x.Cost = true, pl.Steps[i].KeyName(), pl.Charges[i].Cost
			all = append(all, x)
		}
		return all
	case unmatched:
		x.Reason = l.match.WhyNot(&pl.view)
	default:
		x.Reason = bypassReasons[why]
	}
	return append(all, x)
}

func countedStatuses(l *wire.Limit) string {
	var statuses []string
	for _, status := range l.CountStatuses {
		statuses = append(statuses, strconv.Itoa(status))
	}
	for _, class := range l.CountStatusClasses {
		statuses = append(statuses, strconv.Itoa(class)+"xx")
	}
	return strings.Join(statuses, " or ")
}
