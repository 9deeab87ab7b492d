package rules

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/headgate-dev/headgate/internal/enforcer/llm"
	"github.com/headgate-dev/headgate/internal/wire"
)

// depositOf is costOf for a limit that counts tokens or money.
func (pl *Plan) depositOf(step *Step) (deposit int64, why bypass) {
	l, settings := step.Limit, step.Limit.Policy.LLM
	if given, isGiven := pl.Request.Costs[l.Name]; isGiven {
		step.Call = cmp.Or(pl.Request.Call, llm.Declared("", nil))
		return given, charged
	}
	call, err := pl.view.Call()
	// An application may pick the model by itself, and say which when it reports.
	unnamed := pl.Door.TakesReports && (call == nil || call.Model == "")
	unknown := unnamed && (call == nil || call.Stated == nil) && !pl.view.Route().Free
	switch {
	case err != nil:
		pl.view.Doubt = cmp.Or(pl.view.Doubt, err)
		return 0, refused
	case unknown:
		call = llm.Declared("", nil)
	case call == nil:
		return 0, noModel
	case call.Quiet() && pl.Door.EditsBody && !pl.editable(call) && !l.Shadow:
		pl.refuseFor(l, http.StatusBadRequest, "the request is signed or is not JSON, so it must itself set stream_options.include_usage")
		return 0, refused
	case l.Unit == wire.Money && !unnamed && !call.Priced(settings):
		message := "the budget has no price for this model"
		if call.Model == "" {
			message = "the call names no model, so the budget has no price for it"
		}
		pl.refuseFor(l, http.StatusForbidden, message)
		return 0, refused
	}
	if settings.WorstCase && step.Rule() != nil { // an unlimited tier needs no bound
		if fault := call.Unbounded(settings, pl.editable(call)); fault != nil {
			pl.refuseFor(l, fault.Status, fault.Message)
			return 0, refused
		}
	}
	if step.Call = call; unknown {
		return 0, charged // it needs something to be left, and pays when the application reports
	}
	if deposit = call.Deposit(l.Unit, settings); deposit == 0 && !pl.Door.TakesReports && call.Unmetered == "" {
		return 0, free
	}
	return deposit, charged
}

func (pl *Plan) editable(call *llm.Call) bool {
	if !pl.Door.EditsBody || !call.HasBody() {
		return false
	}
	b, _ := pl.view.Body()
	return llm.Editable(b, pl.Request.Header)
}

// Edit returns the body that an admitted request is to have, or nil if it keeps its own. asksUsage says
// that its stream will have an event that the client did not ask for.
func (pl *Plan) Edit() (edited []byte, asksUsage bool) {
	var last *Step
	var worstCase *wire.LLM // the strictest of its policies' settings
	for i := range pl.Steps {
		step := &pl.Steps[i]
		if step.Call == nil {
			continue
		}
		if last = step; step.Limit.Policy.LLM.WorstCase && !pl.Charges[i].Shadow {
			own := step.Limit.Policy.LLM
			both := *cmp.Or(worstCase, own)
			both.MaxOutputTokens, both.OnlyMaxTokens = min(both.MaxOutputTokens, own.MaxOutputTokens), both.OnlyMaxTokens || own.OnlyMaxTokens
			worstCase = &both
		}
	}
	if last == nil {
		return nil, false
	}
	if pl.view.MaxBody = last.Limit.Policy.MaxBody(); !pl.editable(last.Call) {
		return nil, false
	}
	b, _ := pl.view.Body()
	return last.Call.Edit(b, worstCase)
}

// Provider returns the one in whose words the request is to be refused, or nil.
func (pl *Plan) Provider() *llm.Provider {
	if !slices.ContainsFunc(pl.Policies, func(visit Visit) bool { return visit.knowsModels }) {
		return nil
	}
	return pl.view.Route().Provider()
}
