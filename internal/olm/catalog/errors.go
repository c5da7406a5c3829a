package catalog

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/subgate/subgate/internal/metrics"
)

// ErrLimit is matched by every error that says a catalog is too large to check.
var ErrLimit = errors.New("the catalog is over a limit")

// failure is an error in the gate's own words. What a server says is never repeated, since a tenant may have
// pointed the address at something that it cannot read itself.
type failure struct {
	cause   string // the label in the metric
	message string
	wrapped error
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.wrapped }

var (
	errNonsense = &failure{cause: "invalid", message: "the catalog sent an invalid reply"}
	errChanged  = &failure{cause: "changed", message: "the catalog changed while it was being read"}
)

func overLimit(format string, args ...any) error {
	return &failure{cause: "limit", message: ErrLimit.Error() + ": " + fmt.Sprintf(format, args...), wrapped: ErrLimit}
}

func timedOut(format string, args ...any) error {
	return &failure{cause: "timeout", message: fmt.Sprintf(format, args...)}
}

// dialFailure words a dialer's error without the ephemeral ports that would make each message differ.
func dialFailure(err error) error {
	var (
		dns     *net.DNSError
		errno   syscall.Errno
		timeout net.Error
	)
	reason := err.Error()
	switch {
	case errors.As(err, &dns):
		reason = "its host name does not resolve"
	case errors.As(err, &timeout) && timeout.Timeout():
		return timedOut("cannot connect: timed out")
	case errors.As(err, &errno):
		reason = errno.Error()
	}
	return &failure{cause: "connect", message: "cannot connect: " + reason, wrapped: err}
}

// callFailure words the error of a gRPC call.
func (s *session) callFailure(method string, err error) error {
	state := status.Convert(err)
	switch code := state.Code(); {
	case code == codes.ResourceExhausted && strings.Contains(state.Message(), "larger than max"):
		return overLimit("one reply may have %d MiB", s.limits.message/mib)
	case code == codes.Internal && strings.Contains(state.Message(), errTooManyFields.Error()):
		return overLimit("one reply may have %d fields", maxFields)
	case code == codes.Internal && strings.Contains(state.Message(), "failed to unmarshal"):
		return errNonsense
	case code == codes.Unavailable:
		return &failure{cause: "unavailable", message: "the connection broke, or what answers there is not a working catalog"}
	case code > codes.Unauthenticated:
		return errNonsense
	default:
		return &failure{cause: "rpc", message: fmt.Sprintf("%s failed with gRPC status %s", method, code)}
	}
}

// survive turns a panic into an error. Defer it.
func survive(err *error) {
	if r := recover(); r != nil {
		*err = &failure{cause: "internal", message: "internal error while reading the catalog", wrapped: fmt.Errorf("panic: %v", r)}
	}
}

func count(err error) {
	var f *failure
	if errors.As(err, &f) && f != errChanged {
		metrics.CatalogErrors.WithLabelValues(f.cause).Inc()
	}
}
