package notify

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// kind is a type of event. Each has a queue of its own, so that a flood of bans displaces no warning.
type kind struct {
	name, eventType string
	capacity        int
}

const (
	thresholdReached = iota
	keyBanned
)

var kinds = [...]kind{
	thresholdReached: {"thresholds", "dev.headgate.threshold.reached", 100_000},
	keyBanned:        {"bans", "dev.headgate.key.banned", 10_000},
}

// occasion is what an event is about. Every replica makes the same ID of it.
type occasion struct {
	counter [16]byte
	// end is that of the period or the ban, in Unix microseconds. percent is zero for a ban.
	end     int64
	percent int
}

func (o occasion) id() [16]byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %d %d", o.counter, o.end, o.percent))
	return [16]byte(sum[:16])
}

// event is a CloudEvent in structured mode.
type event struct {
	occasion `json:"-"`
	// failures counts the attempts to store it.
	failures int

	SpecVersion     string    `json:"specversion"`
	ID              string    `json:"id"`
	Type            string    `json:"type"`
	Source          string    `json:"source"`
	Subject         string    `json:"subject"`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	Data            data      `json:"data"`
}

type data struct {
	// Policy is "<namespace>/<name>", and Key is as status shows it.
	Policy      string      `json:"policy"`
	Limit       string      `json:"limit"`
	Key         string      `json:"key"`
	Percent     int         `json:"percent,omitempty"`
	Quota       *wire.Quota `json:"quota,omitempty"`
	BannedUntil time.Time   `json:"bannedUntil,omitzero"`
}

func newEvent(k int, o occasion, at int64, rule *store.Rule, key string) *event {
	id := o.id()
	return &event{
		occasion: o, SpecVersion: "1.0", ID: hex.EncodeToString(id[:]), Type: kinds[k].eventType,
		Source: "/headgate/policies/" + wire.PolicyPath(rule.Policy), Subject: key, Time: instant(at), DataContentType: "application/json",
		Data: data{Policy: rule.Policy, Limit: rule.Name, Key: key, Percent: o.percent},
	}
}

func instant(microseconds int64) time.Time { return time.UnixMicro(microseconds).UTC() }

// stored has the ID remembered until no request can raise the event again.
func (e *event) stored() store.Event {
	document, _ := json.Marshal(e) // it holds only strings, numbers and times of this age
	return store.Event{ID: e.id(), Document: string(document), Memory: instant(e.end).Sub(e.Time) + time.Minute}
}
