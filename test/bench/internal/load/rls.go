package load

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// HTTP/2's initial values.
	initialWindow    = 65535
	initialTableSize = 4096

	receiveWindow = 1 << 20
	bufferSize    = 64 << 10
	// maxRequestBytes fits one frame, and is what must be left of a window to start a call.
	maxRequestBytes = 1 << 10
	// prefixBytes is gRPC's compression flag and length.
	prefixBytes = 5
)

// RLS calls Envoy's rate limit service over gRPC. Plan.Request appends a RateLimitRequest.
func RLS(ctx context.Context, plan Plan) (*Result, error) {
	return run(ctx, plan, func(ctx context.Context, w *worker) (err error) {
		for err == nil && w.hasMore(time.Now()) {
			err = w.connect(ctx, func(conn net.Conn) (bool, error) { return false, newRLSConn(w, conn).serve() })
		}
		return err
	})
}

// rlsConn is an HTTP/2 client in one goroutine, which starts a call as each one ends.
type rlsConn struct {
	*worker
	out    *bufio.Writer
	framer *http2.Framer

	headers requestHeaders
	decoder *hpack.Decoder
	// heard is the call whose header block is being decoded; blockEnds says that the block ends it.
	heard     *call
	blockEnds bool

	calls   map[uint32]*call
	spare   []*call
	nextID  uint32
	message []byte

	settled, leaving bool
	maxStreams       int
	sendWindow       int
	unacknowledged   uint32
}

type call struct {
	began              time.Time
	status, grpcStatus string
	grpcMessage        string
	body               []byte
}

// flushingReader sends what has been written whenever the client is about to wait.
type flushingReader struct {
	conn io.Reader
	out  *bufio.Writer
}

func (r flushingReader) Read(buffer []byte) (int, error) {
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	return r.conn.Read(buffer)
}

func newRLSConn(w *worker, conn net.Conn) *rlsConn {
	c := &rlsConn{
		worker: w, out: bufio.NewWriterSize(conn, bufferSize), calls: map[uint32]*call{},
		nextID: 1, maxStreams: math.MaxInt, sendWindow: initialWindow,
	}
	c.framer = http2.NewFramer(c.out, bufio.NewReaderSize(flushingReader{conn, c.out}, bufferSize))
	c.framer.SetReuseFrames()
	c.headers.encoder = hpack.NewEncoder(&c.headers.buffer)
	c.decoder = hpack.NewDecoder(initialTableSize, c.hear)
	return c
}

func (c *rlsConn) serve() error {
	_, err := c.out.WriteString(http2.ClientPreface)
	err = errors.Join(err,
		c.framer.WriteSettings(http2.Setting{ID: http2.SettingEnablePush}, http2.Setting{ID: http2.SettingInitialWindowSize, Val: receiveWindow}),
		c.framer.WriteWindowUpdate(0, receiveWindow-initialWindow))
	for err == nil {
		if len(c.calls) == 0 && (c.leaving || !c.hasMore(time.Now())) {
			return nil
		}
		var frame http2.Frame
		if frame, err = c.framer.ReadFrame(); err == nil {
			err = c.handle(frame)
		}
		if err == nil {
			err = c.startCalls()
		}
	}
	return fmt.Errorf("calling %s: %w", c.addr, err)
}

func (c *rlsConn) startCalls() error {
	for c.settled && !c.leaving && len(c.calls) < min(c.Streams, c.maxStreams) && c.sendWindow >= maxRequestBytes {
		now := time.Now()
		if !c.hasMore(now) {
			return nil
		}
		c.message = c.appendNext(append(c.message[:0], make([]byte, prefixBytes)...))
		if len(c.message) > maxRequestBytes {
			return fmt.Errorf("a request has %d bytes", len(c.message))
		}
		binary.BigEndian.PutUint32(c.message[1:], uint32(len(c.message)-prefixBytes))
		if err := errors.Join(
			c.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: c.nextID, BlockFragment: c.headers.block(), EndHeaders: true}),
			c.framer.WriteData(c.nextID, true, c.message),
		); err != nil {
			return err
		}
		c.calls[c.nextID] = c.newCall(now)
		c.nextID += 2
		c.sendWindow -= len(c.message)
	}
	return nil
}

func (c *rlsConn) newCall(now time.Time) *call {
	if len(c.spare) == 0 {
		return &call{began: now}
	}
	reused := c.spare[len(c.spare)-1]
	c.spare = c.spare[:len(c.spare)-1]
	*reused = call{began: now, body: reused.body[:0]}
	return reused
}

func (c *rlsConn) handle(frame http2.Frame) error {
	switch f := frame.(type) {
	case *http2.HeadersFrame:
		c.heard, c.blockEnds = c.calls[f.StreamID], f.StreamEnded()
		return c.decode(f.StreamID, f.HeaderBlockFragment(), f.HeadersEnded())
	case *http2.ContinuationFrame:
		return c.decode(f.StreamID, f.HeaderBlockFragment(), f.HeadersEnded())
	case *http2.DataFrame:
		return c.receive(f)
	case *http2.RSTStreamFrame:
		c.end(f.StreamID)
	case *http2.WindowUpdateFrame:
		if f.StreamID == 0 {
			c.sendWindow += int(f.Increment)
		}
	case *http2.PingFrame:
		if !f.IsAck() {
			return c.framer.WritePing(true, f.Data)
		}
	case *http2.SettingsFrame:
		if !f.IsAck() {
			c.settled = true
			return errors.Join(f.ForeachSetting(c.apply), c.framer.WriteSettingsAck())
		}
	case *http2.GoAwayFrame:
		if f.ErrCode != http2.ErrCodeNo {
			return fmt.Errorf("the server hung up with %v %s", f.ErrCode, f.DebugData())
		}
		c.leaving = true
		for id := range c.calls {
			if id > f.LastStreamID {
				c.end(id)
			}
		}
	}
	return nil
}

func (c *rlsConn) apply(setting http2.Setting) error {
	switch setting.ID {
	case http2.SettingMaxConcurrentStreams:
		c.maxStreams = int(setting.Val)
	case http2.SettingHeaderTableSize:
		c.headers.encoder.SetMaxDynamicTableSizeLimit(setting.Val)
		c.headers.stable = false
	case http2.SettingInitialWindowSize:
		if setting.Val < maxRequestBytes {
			return fmt.Errorf("a stream window of %d bytes is too small", setting.Val)
		}
	}
	return nil
}

func (c *rlsConn) decode(id uint32, fragment []byte, last bool) error {
	if _, err := c.decoder.Write(fragment); err != nil || !last {
		return err
	}
	if c.blockEnds {
		c.end(id)
	}
	return c.decoder.Close()
}

func (c *rlsConn) hear(field hpack.HeaderField) {
	switch {
	case c.heard == nil:
	case field.Name == ":status":
		c.heard.status = field.Value
	case field.Name == "grpc-status":
		c.heard.grpcStatus = field.Value
	case field.Name == "grpc-message":
		c.heard.grpcMessage = field.Value
	}
}

func (c *rlsConn) receive(f *http2.DataFrame) error {
	if call := c.calls[f.StreamID]; call != nil {
		call.body = append(call.body, f.Data()...)
	}
	if f.StreamEnded() {
		c.end(f.StreamID)
	}
	if c.unacknowledged += f.Length; c.unacknowledged < receiveWindow/2 {
		return nil
	}
	defer func() { c.unacknowledged = 0 }()
	return c.framer.WriteWindowUpdate(0, c.unacknowledged)
}

func (c *rlsConn) end(id uint32) {
	call := c.calls[id]
	if call == nil {
		return
	}
	code, failure := overallCode(call.body), ""
	if call.status != "200" || call.grpcStatus != "0" || code != rlsv3.RateLimitResponse_OK && code != rlsv3.RateLimitResponse_OVER_LIMIT {
		failure = fmt.Sprintf("HTTP status %q, gRPC status %q %s, code %v", call.status, call.grpcStatus, call.grpcMessage, code)
	}
	c.record(call.began, code == rlsv3.RateLimitResponse_OK, failure)
	delete(c.calls, id)
	c.spare = append(c.spare, call)
}

// overallCode reads field 1 of the one RateLimitResponse in a body, if all of it is well formed.
func overallCode(body []byte) (code rlsv3.RateLimitResponse_Code) {
	if len(body) < prefixBytes || body[0] != 0 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-prefixBytes {
		return rlsv3.RateLimitResponse_UNKNOWN
	}
	for rest := body[prefixBytes:]; len(rest) > 0; {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 {
			return rlsv3.RateLimitResponse_UNKNOWN
		}
		if number == 1 && kind == protowire.VarintType {
			value, _ := protowire.ConsumeVarint(rest[1:])
			code = rlsv3.RateLimitResponse_Code(value)
		}
		rest = rest[size:]
	}
	return code
}

// requestHeaders encodes every call's header block. Once the fields are in the server's table
// the block stops changing, and is reused.
type requestHeaders struct {
	encoder *hpack.Encoder
	buffer  bytes.Buffer
	last    []byte
	stable  bool
}

func (h *requestHeaders) block() []byte {
	if h.stable {
		return h.last
	}
	h.buffer.Reset()
	for _, field := range [][2]string{
		{":method", "POST"}, {":scheme", "http"}, {":path", rlsv3.RateLimitService_ShouldRateLimit_FullMethodName},
		{":authority", "localhost"}, {"content-type", "application/grpc"}, {"te", "trailers"},
	} {
		_ = h.encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]}) // a buffer takes every write
	}
	h.stable, h.last = bytes.Equal(h.last, h.buffer.Bytes()), bytes.Clone(h.buffer.Bytes())
	return h.last
}
