// Package loopback has a listener that can fail the way a network does.
package loopback

import (
	"net"
	"sync"
)

// Listener listens on a free port of 127.0.0.1 and keeps hold of its connections.
type Listener struct {
	net.Listener

	mu    sync.Mutex
	down  bool
	conns map[*conn]struct{}
}

// Listen opens a Listener.
func Listen() (*Listener, error) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &Listener{Listener: inner, conns: map[*conn]struct{}{}}, nil
}

// Accept returns the next connection that arrives while the listener is up.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &conn{Conn: accepted, owner: l}
		l.mu.Lock()
		l.conns[c] = struct{}{}
		down := l.down
		l.mu.Unlock()
		if !down {
			return c, nil
		}
		c.reset()
	}
}

// SetDown resets every connection, present and future, until it is called with false.
// The port stays bound, so that no other process can take it in the meantime.
func (l *Listener) SetDown(down bool) {
	l.mu.Lock()
	l.down = down
	l.mu.Unlock()
	if down {
		l.Reset()
	}
}

// Reset breaks the open connections.
func (l *Listener) Reset() {
	l.mu.Lock()
	open := l.conns
	l.conns = map[*conn]struct{}{}
	l.mu.Unlock()
	for c := range open {
		c.reset()
	}
}

type conn struct {
	net.Conn
	owner *Listener
}

func (c *conn) Close() error {
	c.owner.mu.Lock()
	delete(c.owner.conns, c)
	c.owner.mu.Unlock()
	return c.Conn.Close()
}

func (c *conn) reset() {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}
