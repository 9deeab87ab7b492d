package compile

import (
	"cmp"
	"encoding/json"
	"mime"
	"net/http"
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/wire"
)

// mediaType is printable ASCII, since it goes into a header as it is.
var mediaType = form{256, regexp.MustCompile(`^[!-~]+/[ -~]+$`), "must be a media type such as application/json"}

func (c *compiler) response(at *field.Path) wire.Response {
	response := cmp.Or(c.spec.Response, &v1alpha1.Response{})
	c.optionalText(at.Child("body"), response.Body, form{maxLength: 8192})
	return wire.Response{
		Headers: wire.HeaderStyle(choice(&c.checker, at.Child("rateLimitHeaders"), response.RateLimitHeaders,
			v1alpha1.HeadersXRateLimit, v1alpha1.HeadersIETFDraft11, v1alpha1.HeadersIETFDraft12, v1alpha1.HeadersNone)),
		Status:      int(optionalNumber(&c.checker, at.Child("status"), response.Status, http.StatusTooManyRequests, 400, 599)),
		ContentType: c.contentType(at.Child("contentType"), response.ContentType, response.Body),
		Body:        response.Body,
	}
}

func (c *compiler) contentType(at *field.Path, contentType, body string) string {
	switch {
	case body == "" && contentType != "":
		c.forbidden(at, "contentType describes body: set body or remove contentType")
	case body == "":
	case contentType == "" && json.Valid([]byte(body)):
		return "application/json"
	case contentType == "":
		return "text/plain; charset=utf-8"
	case c.text(at, contentType, mediaType):
		if _, _, err := mime.ParseMediaType(contentType); err != nil {
			c.invalid(at, contentType, mediaType.fix)
		}
	}
	return contentType
}
