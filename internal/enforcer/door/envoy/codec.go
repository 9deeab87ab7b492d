package envoy

import (
	"bytes"
	"unsafe"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/headgate-dev/headgate/internal/enforcer/reply"
)

// Bounds on one RLS call.
const (
	maxDescriptors = 64
	maxEntries     = 256
)

// codec reads and writes the two RLS messages by hand, as the generated types allocate for every
// descriptor, entry, status and header. Tests hold it to those types, from which it differs in one
// way: it takes values that are not UTF-8. Envoy copies them from a client's headers, and
// failing such a call would let that client through.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	if request, ok := message.(*rlsRequest); ok {
		return request.unmarshal(data.Materialize())
	}
	return c.CodecV2.Unmarshal(data, message)
}

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if response, ok := message.(*rlsResponse); ok {
		// A copy, as gRPC writes it out after the call has ended.
		return mem.BufferSlice{mem.SliceBuffer(bytes.Clone(response.marshal()))}, nil
	}
	return c.CodecV2.Marshal(message)
}

// rlsRequest is a RateLimitRequest, without the limit overrides: only a policy sets figures.
type rlsRequest struct {
	domain      string
	hits        uint32
	descriptors []descriptor
	entries     []entry
	// tooLarge says that descriptors or entries past the bounds were left out.
	tooLarge bool
}

type descriptor struct {
	// from and to delimit the descriptor's part of rlsRequest.entries.
	from, to          int
	hits              uint64
	hasHits, negative bool
}

type entry struct{ key, value string }

// Tags, which are a field's number and wire type.
const (
	varint1, bytes1 = 1 << 3, 1<<3 | 2
	varint2, bytes2 = 2 << 3, 2<<3 | 2
	varint3, bytes3 = 3 << 3, 3<<3 | 2
	varint4, bytes4 = 4 << 3, 4<<3 | 2
	bytes5          = 5<<3 | 2
)

// unmarshal keeps data, which must never change again: the strings point into it.
func (r *rlsRequest) unmarshal(data []byte) (err error) {
	*r = rlsRequest{descriptors: r.descriptors[:0], entries: r.entries[:0]}
	for f := (fields{rest: data}); f.next(&err); {
		switch f.tag {
		case bytes1:
			r.domain = f.text()
		case bytes2:
			r.addDescriptor(f.bytes, &err)
		case varint3:
			r.hits = uint32(f.number)
		}
	}
	return err
}

func (r *rlsRequest) addDescriptor(data []byte, err *error) {
	if len(r.descriptors) == maxDescriptors {
		r.tooLarge = true
		return
	}
	d := descriptor{from: len(r.entries)}
	for f := (fields{rest: data}); f.next(err); {
		switch f.tag {
		case bytes1:
			r.addEntry(f.bytes, err)
		case bytes3:
			d.hasHits = true
			for wrapper := (fields{rest: f.bytes}); wrapper.next(err); {
				if wrapper.tag == varint1 {
					d.hits = wrapper.number
				}
			}
		case varint4:
			d.negative = f.number != 0
		}
	}
	d.to = len(r.entries)
	r.descriptors = append(r.descriptors, d)
}

func (r *rlsRequest) addEntry(data []byte, err *error) {
	if len(r.entries) == maxEntries {
		r.tooLarge = true
		return
	}
	var e entry
	for f := (fields{rest: data}); f.next(err); {
		switch f.tag {
		case bytes1:
			e.key = f.text()
		case bytes2:
			e.value = f.text()
		}
	}
	r.entries = append(r.entries, e)
}

// fields walks over one message.
type fields struct {
	rest   []byte
	tag    uint64
	number uint64 // of a varint field
	bytes  []byte // of a length-delimited field
}

// next moves to the next field. The walks over nested messages share err, so that all end with one.
func (f *fields) next(err *error) bool {
	if len(f.rest) == 0 || *err != nil {
		return false
	}
	number, kind, n := protowire.ConsumeTag(f.rest)
	if n >= 0 {
		f.tag, f.rest = protowire.EncodeTag(number, kind), f.rest[n:]
		switch kind {
		case protowire.VarintType:
			f.number, n = protowire.ConsumeVarint(f.rest)
		case protowire.BytesType:
			f.bytes, n = protowire.ConsumeBytes(f.rest)
		default:
			n = protowire.ConsumeFieldValue(number, kind, f.rest)
		}
	}
	if n < 0 {
		*err = protowire.ParseError(n)
		return false
	}
	f.rest = f.rest[n:]
	return true
}

func (f *fields) text() string { return unsafe.String(unsafe.SliceData(f.bytes), len(f.bytes)) }

// rlsResponse is a RateLimitResponse whose statuses are all the same.
type rlsResponse struct {
	code     rlsv3.RateLimitResponse_Code
	statuses int
	// limitName is empty if no limit applied. A status then has only its code.
	limitName        string
	limit, remaining uint32
	unit             rlsv3.RateLimitResponse_RateLimit_Unit
	resetSeconds     uint64
	headers          []reply.Header
	body             string
	scratch          []byte
}

// marshal returns bytes that are good until it is called again.
func (r *rlsResponse) marshal() []byte {
	// Nested messages are built on the stack first, as their length goes before them.
	var nested [256]byte
	out := appendNumber(r.scratch[:0], varint1, uint64(r.code))
	status := r.appendStatus(nested[:0])
	for range r.statuses {
		out = appendMessage(out, bytes2, status)
	}
	for _, header := range r.headers {
		out = appendMessage(out, bytes3, appendText(appendText(nested[:0], bytes1, header.Name), bytes2, header.Value))
	}
	r.scratch = appendText(out, bytes5, r.body)
	return r.scratch
}

func (r *rlsResponse) appendStatus(out []byte) []byte {
	out = appendNumber(out, varint1, uint64(r.code))
	if r.limitName == "" {
		return out
	}
	var nested [128]byte
	limit := appendNumber(nested[:0], varint1, uint64(r.limit))
	limit = appendNumber(limit, varint2, uint64(r.unit))
	out = appendMessage(out, bytes2, appendText(limit, bytes3, r.limitName))
	out = appendNumber(out, varint3, uint64(r.remaining))
	return appendMessage(out, bytes4, appendNumber(nested[:0], varint1, r.resetSeconds))
}

func appendNumber(out []byte, tag byte, number uint64) []byte {
	if number == 0 {
		return out
	}
	return protowire.AppendVarint(append(out, tag), number)
}

func appendText(out []byte, tag byte, text string) []byte {
	if text == "" {
		return out
	}
	return protowire.AppendString(append(out, tag), text)
}

func appendMessage(out []byte, tag byte, message []byte) []byte {
	return protowire.AppendBytes(append(out, tag), message)
}
