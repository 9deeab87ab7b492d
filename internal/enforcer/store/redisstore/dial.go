package redisstore

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// unhurriedDial is the time for a connection that no request is waiting on.
const unhurriedDial = time.Second

// go-redis would write lines of its own among the enforcer's JSON. The store logs the same errors.
func init() { logging.Disable() }

// dialer makes connections. It reads credentials and certificates for each, so rotated ones apply
// without a restart.
type dialer struct {
	timeout            time.Duration
	database           int
	username, password string
	credentialsDir     string
	// sentinel picks the password of the Sentinels over the login of Redis.
	sentinel bool
	tls      bool
	tlsDir   string
}

// link is one connection, made on demand. It never sends a command twice.
type link struct {
	address   string
	client    *redis.Client
	unhurried atomic.Bool
}

func (l *link) to(d *dialer, address string, unhurried bool) *redis.Client {
	l.unhurried.Store(unhurried)
	if l.client != nil && l.address == address {
		return l.client
	}
	l.close()
	l.address, l.client = address, redis.NewClient(&redis.Options{
		Addr: address, DB: d.database, Protocol: 2, PoolSize: 1, DisableIdentity: true,
		MaxRetries: -1, DialerRetries: 1, DialTimeout: time.Minute,
		ReadTimeout: -2, WriteTimeout: -2, // patientConn keeps the deadlines
		MaintNotificationsConfig:   &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		CredentialsProviderContext: d.credentials,
		Dialer: func(ctx context.Context, _, address string) (net.Conn, error) {
			return d.dial(ctx, address, l.unhurried.Load())
		},
	})
	return l.client
}

func (l *link) close() {
	if l.client != nil {
		_ = l.client.Close() // nothing is in flight
		l.client = nil
	}
}

func (d *dialer) dial(ctx context.Context, address string, unhurried bool) (net.Conn, error) {
	tcp := net.Dialer{Timeout: d.timeout}
	if unhurried {
		tcp.Timeout = max(d.timeout, unhurriedDial)
	}
	began := time.Now()
	raw, err := tcp.DialContext(ctx, "tcp", address)
	if err != nil && time.Since(began) > tcp.Timeout*3/2 {
		// This process woke late, so it may be the one that was slow.
		raw, err = tcp.DialContext(ctx, "tcp", address)
	}
	if err != nil {
		return nil, err
	}
	conn := &patientConn{Conn: raw, timeout: d.timeout}
	if !d.tls {
		return conn, nil
	}
	config, err := d.tlsConfig(address)
	if err == nil {
		secure := tls.Client(conn, config)
		if err = secure.HandshakeContext(ctx); err == nil {
			return secureConn{secure}, nil
		}
	}
	_ = conn.Close()
	return nil, err
}

func (d *dialer) credentials(context.Context) (username, password string, err error) {
	if d.sentinel {
		password, err = readSecret(d.credentialsDir, "sentinelPassword", "")
		return "", password, err
	}
	username, usernameErr := readSecret(d.credentialsDir, "username", d.username)
	password, err = readSecret(d.credentialsDir, "password", d.password)
	return username, password, errors.Join(usernameErr, err)
}

func (d *dialer) tlsConfig(address string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	config.ServerName, _, _ = net.SplitHostPort(address)
	authority, authorityErr := readSecret(d.tlsDir, "ca.crt", "")
	certificate, certificateErr := readSecret(d.tlsDir, "tls.crt", "")
	key, keyErr := readSecret(d.tlsDir, "tls.key", "")
	if err := errors.Join(authorityErr, certificateErr, keyErr); err != nil {
		return nil, err
	}
	if authority != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(authority)) {
			return nil, fmt.Errorf("%s holds no PEM certificate", filepath.Join(d.tlsDir, "ca.crt"))
		}
	}
	if certificate != "" || key != "" {
		pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
		if err != nil {
			return nil, fmt.Errorf("reading tls.crt and tls.key in %s: %w", d.tlsDir, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// readSecret returns a file's text without the line ending and byte-order mark that editors add.
// The file may be absent, but not its directory.
func readSecret(dir, name, absent string) (string, error) {
	if dir == "" {
		return absent, nil
	}
	text, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(dir)
		return absent, err
	}
	return strings.TrimPrefix(strings.TrimRight(string(text), "\r\n"), "\ufeff"), err
}

// patientConn times out only if Redis is silent, not if this process is short of CPU. Go reports a
// passed deadline without looking at the socket, where the reply may have been waiting all along.
// So each read and write has its own deadline, and looks again when that has passed.
type patientConn struct {
	net.Conn
	timeout time.Duration
}

const (
	secondLooks = 2
	secondLook  = 500 * time.Microsecond
)

func (c *patientConn) Read(b []byte) (n int, err error) {
	for look, wait := 0, c.timeout; ; look, wait = look+1, secondLook {
		_ = c.SetReadDeadline(time.Now().Add(wait)) // on a closed connection, Read fails too
		if n, err = c.Conn.Read(b); look == secondLooks || !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
}

func (c *patientConn) Write(b []byte) (written int, err error) {
	for look, wait := 0, c.timeout; ; look, wait = look+1, secondLook {
		_ = c.SetWriteDeadline(time.Now().Add(wait))
		n, err := c.Conn.Write(b[written:])
		if written += n; look == secondLooks || !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
	}
}

// SyscallConn lets go-redis see that Redis has hung up before it sends a charge.
func (c *patientConn) SyscallConn() (syscall.RawConn, error) {
	return c.Conn.(*net.TCPConn).SyscallConn()
}

// secureConn does the same under TLS, where anything that arrives between two commands, such as the
// notice of a close, makes go-redis take a new connection.
type secureConn struct{ *tls.Conn }

func (c secureConn) SyscallConn() (syscall.RawConn, error) {
	return c.NetConn().(*patientConn).SyscallConn()
}
