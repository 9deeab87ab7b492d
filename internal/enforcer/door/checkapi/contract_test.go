package checkapi_test

import (
	"net/http"
	"testing"

	"github.com/headgate-dev/headgate/internal/enforcer/door/checkapi"
	"github.com/headgate-dev/headgate/internal/testenv/contract"
	"github.com/headgate-dev/headgate/internal/testenv/enginetest"
)

const check = "/v1/check/shop/orders"

// api calls the door, and holds every call and answer to docs/openapi.yaml.
type api struct {
	*enginetest.Engine
	t        *testing.T
	handler  http.Handler
	document *contract.Document
	token    string
}

func newAPI(t *testing.T, spec string, others ...string) *api {
	t.Helper()
	engine := enginetest.New(t, spec, others...)
	handler := enginetest.Guard(t, "s3cret").Wrap(engine.Engine, nil, checkapi.New(engine.Engine, nil, nil))
	return &api{engine, t, handler, contract.Load(t), "s3cret"}
}

func (a *api) call(path, body string) contract.Call {
	return contract.Call{Method: http.MethodPost, Path: path, Token: a.token, Body: body}
}

func (a *api) send(path, body string) contract.Reply {
	a.t.Helper()
	return a.document.Send(a.handler, a.call(path, body))
}

// post makes a call that the document allows, and expects a status.
func (a *api) post(path, body string, status int) map[string]any {
	a.t.Helper()
	return a.document.Expect(a.handler, a.call(path, body), status).Fields
}
