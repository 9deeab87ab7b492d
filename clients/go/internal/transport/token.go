package transport

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// rereadEvery is well within the two minutes by which the kubelet renews a token ahead of its end.
const rereadEvery = 10 * time.Second

// token is a fixed one, or the last good one in a file.
type token struct {
	path  string
	value atomic.Pointer[string]

	mu     sync.Mutex
	readAt time.Time
}

func newToken(config Config) (*token, error) {
	t := &token{path: config.TokenFile}
	t.value.Store(&config.Token)
	_, err := t.reread()
	return t, err
}

// current does not wait for another caller's reading.
func (t *token) current() string {
	if t.path != "" && t.mu.TryLock() {
		defer t.mu.Unlock()
		if time.Since(t.readAt) >= rereadEvery {
			_ = t.read() // it is reported once the enforcer refuses the old token
		}
	}
	return *t.value.Load()
}

func (t *token) reread() (value string, err error) {
	if t.path != "" {
		t.mu.Lock()
		defer t.mu.Unlock()
		err = t.read()
	}
	return *t.value.Load(), err
}

func (t *token) read() error {
	t.readAt = time.Now()
	data, err := os.ReadFile(t.path)
	if err != nil {
		return err
	}
	value := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	if value == "" || !tokenPattern.MatchString(value) {
		return fmt.Errorf("%s must hold one token, on one line of ASCII", t.path)
	}
	t.value.Store(&value)
	return nil
}
