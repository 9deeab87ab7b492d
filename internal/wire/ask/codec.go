package ask

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// MaxBytes is well above the longest head that a sidecar takes from a client or an application.
const MaxBytes = 4 << 20

// A message is its length in four bytes, and then these fields in the encoding of Protocol Buffers.
// Text is sent as bytes, since a client's need not be UTF-8.
const (
	kindField protowire.Number = iota + 1
	flagsField
	statusField
	delayField
	peerField
	methodField
	hostField
	uriField
	bodyField
	// Each valueField belongs to the nameField before it.
	nameField
	valueField
	sizeField
	forecastNameField
	forecastValueField
	forecastUnlessField
	forecastLastsField
)

// ErrMalformed is the error for bytes that are no message.
var ErrMalformed = errors.New("the message is malformed")

// Encode returns the message as it is sent.
func (m *Message) Encode() []byte {
	out := make([]byte, 4, 512+len(m.Body))
	number := func(field protowire.Number, value uint64) {
		if value != 0 {
			out = protowire.AppendVarint(protowire.AppendTag(out, field, protowire.VarintType), value)
		}
	}
	text := func(field protowire.Number, value string) {
		if value != "" || field == valueField || field == forecastValueField {
			out = protowire.AppendString(protowire.AppendTag(out, field, protowire.BytesType), value)
		}
	}
	header := func(names, values protowire.Number, header http.Header) {
		for name, lines := range header {
			text(names, name)
			for _, line := range lines {
				text(values, line)
			}
		}
	}
	number(kindField, uint64(m.Kind))
	number(flagsField, uint64(m.Flags))
	number(statusField, uint64(m.Status))
	number(delayField, uint64(m.Delay))
	number(sizeField, uint64(m.Size))
	text(peerField, m.Peer)
	text(methodField, m.Method)
	text(hostField, m.Host)
	text(uriField, m.URI)
	if len(m.Body) > 0 {
		out = protowire.AppendBytes(protowire.AppendTag(out, bodyField, protowire.BytesType), m.Body)
	}
	header(nameField, valueField, m.Header)
	header(forecastNameField, forecastValueField, m.Forecast.Header)
	for _, name := range m.Forecast.Unless {
		text(forecastUnlessField, name)
	}
	number(forecastLastsField, uint64(m.Forecast.Lasts))
	binary.BigEndian.PutUint32(out, uint32(len(out)-4))
	return out
}

// uploadBytes is the most of a body in one message.
const uploadBytes = 32 << 10

// Uploads yields a body as it is sent, which is at least one message.
func Uploads(body []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for sent := 0; sent == 0 || sent < len(body); sent += uploadBytes {
			if !yield((&Message{Kind: Upload, Body: body[sent:min(sent+uploadBytes, len(body))]}).Encode()) {
				return
			}
		}
	}
}

// ReadSize reads the length of the next message, so that its reader can first find room for it.
func ReadSize(in io.Reader) (int, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(in, prefix[:]); err != nil {
		return 0, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size > MaxBytes {
		return 0, fmt.Errorf("%w: it has %d bytes", ErrMalformed, size)
	}
	return int(size), nil
}

// Read reads the message that ReadSize has announced. Unless admit is nil, it may refuse the bytes before they are decoded.
func Read(in io.Reader, size int, admit func(data []byte) error) (*Message, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(in, data)
	if err == nil && admit != nil {
		err = admit(data)
	}
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// Fields counts those of a message. Decoded, a short one takes far more than its length.
func Fields(data []byte) (count int) {
	for ; len(data) > 0; count++ {
		_, _, n := protowire.ConsumeField(data)
		if n < 0 {
			break
		}
		data = data[n:]
	}
	return count
}

// Decode takes a message without its length.
func Decode(data []byte) (*Message, error) {
	m, name := &Message{Header: http.Header{}}, ""
	for len(data) > 0 {
		field, kind, n := protowire.ConsumeField(data)
		if n < 0 {
			return nil, ErrMalformed
		}
		_, _, tag := protowire.ConsumeTag(data)
		switch kind {
		case protowire.VarintType:
			value, _ := protowire.ConsumeVarint(data[tag:])
			m.setNumber(field, value)
		case protowire.BytesType:
			value, _ := protowire.ConsumeBytes(data[tag:])
			m.setBytes(field, value, &name)
		}
		data = data[n:]
	}
	return m, nil
}

func (m *Message) setNumber(field protowire.Number, value uint64) {
	switch field {
	case kindField:
		m.Kind = Kind(value)
	case flagsField:
		m.Flags = Flags(value)
	case statusField:
		m.Status = int(value)
	case sizeField:
		m.Size = int64(value)
	case delayField:
		m.Delay = time.Duration(value)
	case forecastLastsField:
		m.Forecast.Lasts = time.Duration(value)
	}
}

func (m *Message) setBytes(field protowire.Number, value []byte, name *string) {
	switch field {
	case peerField:
		m.Peer = string(value)
	case methodField:
		m.Method = string(value)
	case hostField:
		m.Host = string(value)
	case uriField:
		m.URI = string(value)
	case bodyField:
		m.Body = value
	case nameField:
		*name = string(value)
		m.Header[*name] = nil
	case valueField:
		m.Header[*name] = append(m.Header[*name], string(value))
	case forecastNameField:
		*name = string(value)
	case forecastValueField:
		if m.Forecast.Header == nil {
			m.Forecast.Header = http.Header{}
		}
		m.Forecast.Header[*name] = append(m.Forecast.Header[*name], string(value))
	case forecastUnlessField:
		m.Forecast.Unless = append(m.Forecast.Unless, string(value))
	}
}
