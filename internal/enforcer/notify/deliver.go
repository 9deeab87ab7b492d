package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/headgate-dev/headgate/internal/enforcer/self"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	pollInterval = 500 * time.Millisecond
	// inFlight is how many events of one kind a replica delivers at once.
	inFlight = 16
	// A receiver has timeout to answer. If its replica dies meanwhile, an event is due again after lease.
	timeout, lease = 10 * time.Second, 15 * time.Second
	// An event is tried again after a quarter of its age, within these bounds, and is dropped after giveUp.
	firstRetry, lastRetry, giveUp = time.Second, 5 * time.Minute, 72 * time.Hour
	// unserved is how long an event is kept whose policy this replica does not serve.
	unserved = 15 * time.Minute
	// A receiver is reported as slow if it takes slowAnswer, or if an event waits longWait for its turn.
	slowAnswer, longWait = 3 * time.Second, time.Minute
)

var client = &http.Client{
	Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: self.Dial, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: inFlight,
	},
	Timeout:       timeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// deliverAll goes on without a pause while there are events and the receiver takes them.
func (n *Notifier) deliverAll(ctx context.Context, queue string) {
	for failures := 0; ctx.Err() == nil; {
		claimed, err := n.store.ClaimEvents(ctx, queue, inFlight, lease)
		done := 0
		if len(claimed) > 0 {
			done, err = n.deliver(ctx, queue, claimed)
		}
		if failures++; err == nil {
			failures = 0
		} else if (failures > 5 || len(claimed) > 0) && n.store.Health().State == wire.StoreOK { // any other state shows by itself
			n.mu.Lock()
			n.noteTrouble(anyPolicy, "events cannot be delivered, as Redis refuses to hand them out or to drop them: "+err.Error(), time.Second)
			n.mu.Unlock()
		}
		if done < inFlight/2 {
			pause(ctx, pollInterval)
		}
	}
}

// deliver returns how many of the events are done with. After an error, all are due again when their lease ends.
func (n *Notifier) deliver(ctx context.Context, queue string, claimed []store.Delivery) (done int, err error) {
	secrets, unreadable := ReadSecrets(n.SecretFile)
	var attempts sync.WaitGroup
	for i := range claimed {
		attempts.Go(func() {
			delivery, e := &claimed[i], new(event)
			if json.Unmarshal([]byte(delivery.Document), e) != nil || !n.Serves(e.Data.Policy) {
				// In a rollout, only the new pods may serve the policy.
				if delivery.RetryAfter = firstRetry; n.now().Sub(e.Time) > unserved {
					n.drop(delivery, e, errors.New("the enforcer does not serve its policy"))
				}
				return
			}
			err, began := unreadable, time.Now()
			if err == nil {
				err = n.post(ctx, e.ID, delivery.Document, secrets)
			}
			if err == nil || ctx.Err() == nil { // or else it is due at once, for another replica
				n.conclude(delivery, e, time.Since(began), err)
			}
		})
	}
	attempts.Wait()
	for _, delivery := range claimed {
		if delivery.Done {
			done++
		}
	}
	return done, n.store.EndDeliveries(context.WithoutCancel(ctx), queue, claimed)
}

func (n *Notifier) post(ctx context.Context, id, document string, secrets []*webhooks.Webhook) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.URL, strings.NewReader(document))
	if err != nil {
		return withoutURL(err)
	}
	now, signatures := time.Now(), make([]string, len(secrets))
	for i, secret := range secrets {
		if signatures[i], err = secret.Sign(id, now, []byte(document)); err != nil {
			return err
		}
	}
	request.Header.Set("Content-Type", "application/cloudevents+json")
	request.Header.Set(webhooks.HeaderWebhookID, id)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // so that the connection can be used again
	switch response.StatusCode / 100 {
	case 2:
		return nil
	case 3:
		return fmt.Errorf("it answered %d, and redirects are not followed", response.StatusCode)
	}
	return fmt.Errorf("it answered %d", response.StatusCode)
}

// withoutURL keeps the URL out of status and logs, as it may hold a token.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func (n *Notifier) conclude(delivery *store.Delivery, e *event, took time.Duration, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	policy, age := e.Data.Policy, n.now().Sub(e.Time)
	if err == nil {
		delivery.Done = true
		n.events.WithLabelValues(delivered).Inc()
		if took > slowAnswer || delivery.Overdue > longWait {
			n.noteTrouble(policy, "the receiver of notifications is slow, so events come late; have it answer first and do its work afterwards", timeout)
		} else {
			delete(n.troubles, policy)
		}
		return
	}
	n.events.WithLabelValues(failed).Inc()
	delivery.RetryAfter = min(max(age/4, firstRetry), lastRetry)
	n.noteTrouble(policy, "the receiver of notifications does not take events, which are tried again for three days: "+err.Error(), delivery.RetryAfter+lease)
	if age > giveUp {
		n.drop(delivery, e, err)
	}
}

func (n *Notifier) drop(delivery *store.Delivery, e *event, why error) {
	delivery.Done = true
	n.events.WithLabelValues(dropped).Inc()
	n.logger.Error("giving up on an event", "id", e.ID, "type", e.Type, "policy", e.Data.Policy, "limit", e.Data.Limit, "key", e.Data.Key, "error", why)
}
