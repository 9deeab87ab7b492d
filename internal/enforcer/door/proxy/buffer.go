package proxy

import "sync"

const (
	bufferSize = 32 << 10
	// eventBufferSize is for event streams, which hold their buffer for long and put little in it.
	eventBufferSize = 4 << 10
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// bufferPool gives ReverseProxy the buffer through which an exchange's response passes.
type bufferPool struct{ events *bool }

func (p bufferPool) Get() []byte {
	if *p.events {
		return make([]byte, eventBufferSize)
	}
	return buffers.Get().(*[bufferSize]byte)[:]
}

func (bufferPool) Put(buffer []byte) {
	if len(buffer) == bufferSize {
		buffers.Put((*[bufferSize]byte)(buffer))
	}
}
