package registry

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"

	"github.com/subgate/subgate/internal/images/netguard"
)

// Cause sorts failures. Its values label a metric.
type Cause string

// The causes. Only NotFound and Unauthorized say anything about the image.
const (
	NotFound     Cause = "not_found"
	Unauthorized Cause = "unauthorized"
	Refused      Cause = "refused"
	DNS          Cause = "dns"
	TLS          Cause = "tls"
	Connection   Cause = "connection"
	Timeout      Cause = "timeout"
	RateLimited  Cause = "rate_limited"
	Protocol     Cause = "protocol"
	Limit        Cause = "limit"
)

// Failure is why a registry did not serve something. Its text is the gate's own: nothing in it comes from a response's body.
type Failure struct {
	Cause  Cause
	Reason string
}

func (f *Failure) Error() string { return f.Reason }

// CauseOf returns the cause of a Failure, and "" for any other error.
func CauseOf(err error) Cause {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Cause
	}
	return ""
}

func fail(cause Cause, format string, args ...any) *Failure {
	return &Failure{cause, fmt.Sprintf(format, args...)}
}

// statusFailure describes an unwanted status. A 404 is only Protocol here: callers know when it speaks of an image.
func statusFailure(status int, from string) *Failure {
	cause := Protocol
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		cause = Unauthorized
	case http.StatusTooManyRequests:
		cause = RateLimited
	}
	return fail(cause, "HTTP %d%s", status, from)
}

// classify replaces a network error, which holds ports, signed URLs and the peer's own words, with a fixed phrase.
func classify(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	if refusal, ok := errors.AsType[*netguard.Refusal](err); ok {
		return &Failure{Refused, refusal.Error()}
	}
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case is[*net.DNSError](err):
		return fail(DNS, "the name does not resolve")
	case is[x509.UnknownAuthorityError](err):
		return fail(TLS, "certificate from an unknown authority")
	case is[x509.HostnameError](err):
		return fail(TLS, "certificate for another name")
	case is[*tls.CertificateVerificationError](err):
		return fail(TLS, "certificate expired or invalid")
	case is[tls.RecordHeaderError](err), errors.Is(err, http.ErrSchemeMismatch):
		return fail(TLS, "it does not speak TLS")
	case errors.Is(err, context.DeadlineExceeded), isNetwork && network.Timeout():
		return fail(Timeout, "no answer in time")
	case errors.Is(err, syscall.ECONNREFUSED):
		return fail(Connection, "connection refused")
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EHOSTUNREACH):
		return fail(Connection, "no route to the host")
	case is[*net.OpError](err), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fail(Connection, "the connection broke")
	}
	return fail(Protocol, "an answer that is not a registry's")
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
