// Package contract holds the enforcer's HTTP APIs and events to docs/openapi.yaml.
package contract

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/headgate-dev/headgate/internal/testenv"
)

// Document is docs/openapi.yaml.
type Document struct {
	t       testing.TB
	schemas openapi3.Schemas
	router  routers.Router
}

// Load reads the document and validates it.
func Load(t testing.TB) *Document {
	t.Helper()
	document, err := openapi3.NewLoader().LoadFromFile(testenv.Path(t, "docs", "openapi.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	// The document lets later releases add fields. Today's server must send none that it lacks.
	for _, schema := range document.Components.Schemas {
		if schema.Value.Type.Is(openapi3.TypeObject) {
			schema.Value.WithoutAdditionalProperties()
		}
	}
	router, err := legacy.NewRouter(document)
	if err != nil {
		t.Fatal(err)
	}
	return &Document{t, document.Components.Schemas, router}
}

// Call is a request to port 8080.
type Call struct{ Method, Path, Token, Body string }

// Request returns a new request each time.
func (c Call) Request() *http.Request {
	request := httptest.NewRequest(c.Method, "http://headgate-default:8080"+c.Path, strings.NewReader(c.Body))
	if c.Body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	return request
}

// Reply is an answer that the document allows.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	Fields map[string]any
	// Invalid is the document's objection to the call.
	Invalid error
}

// Send makes any call to a route of the document, and ends the test if the answer breaks it.
func (d *Document) Send(handler http.Handler, call Call) Reply {
	d.t.Helper()
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, call.Request())

	route, params, err := d.router.FindRoute(call.Request())
	if err != nil {
		d.t.Fatalf("%s %s is not in the document: %v", call.Method, call.Path, err)
	}
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	input := &openapi3filter.RequestValidationInput{Request: call.Request(), Route: route, PathParams: params, Options: options}
	got := Reply{Status: response.Code, Header: response.Header(), Body: response.Body.String(), Invalid: openapi3filter.ValidateRequest(d.t.Context(), input)}
	if err := openapi3filter.ValidateResponse(d.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Options: options,
		Status: got.Status, Header: got.Header, Body: io.NopCloser(strings.NewReader(got.Body)),
	}); err != nil {
		d.t.Fatalf("the answer %d %.1000s breaks the document: %.1000v", got.Status, got.Body, err)
	}
	if got.Status != http.StatusNoContent {
		got.Fields = d.decode(got.Body)
	}
	return got
}

// Expect makes a call that the document allows, and expects a status.
func (d *Document) Expect(handler http.Handler, call Call, status int) Reply {
	d.t.Helper()
	got := d.Send(handler, call)
	if got.Invalid != nil {
		d.t.Fatalf("the document does not allow %.1000v: %v", call, got.Invalid)
	}
	if got.Status != status {
		d.t.Fatalf("%.1000v: got %d %.1000s, want %d", call, got.Status, got.Body, status)
	}
	return got
}

// Hold ends the test unless a JSON object fits the schema of that name.
func (d *Document) Hold(schema, object string) {
	d.t.Helper()
	if err := d.schemas[schema].Value.VisitJSON(d.decode(object)); err != nil {
		d.t.Fatalf("%s is no %s: %v", object, schema, err)
	}
}

func (d *Document) decode(object string) (fields map[string]any) {
	d.t.Helper()
	if err := json.Unmarshal([]byte(object), &fields); err != nil {
		d.t.Fatalf("%.1000s: %v", object, err)
	}
	return fields
}
