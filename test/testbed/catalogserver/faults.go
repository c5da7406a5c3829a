package catalogserver

import (
	"context"
	"fmt"
	"time"

	"github.com/operator-framework/operator-registry/pkg/api"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Call is one request to the catalog.
type Call struct {
	Context context.Context
	// Method is the bare name, such as "GetPackage".
	Method string
	// Stream is nil unless the method streams its reply.
	Stream grpc.ServerStream
}

// Fault answers a call. It calls serve to let the real server answer.
type Fault func(call Call, serve func() error) error

// Hang holds every call until release is closed, and then serves it. A nil release holds it for ever.
func Hang(release <-chan struct{}) Fault {
	return func(call Call, serve func() error) error {
		select {
		case <-release:
			return serve()
		case <-call.Context.Done():
			return call.Context.Err()
		}
	}
}

// Fail answers every call with an error.
func Fail(code codes.Code, message string) Fault {
	return func(Call, func() error) error { return status.Error(code, message) }
}

// Endless makes ListBundles send made-up versions of a package without end, pausing after each.
func Endless(pkg string, pause time.Duration) Fault {
	return func(call Call, serve func() error) error {
		if call.Method != "ListBundles" {
			return serve()
		}
		for i := 0; ; i++ {
			version := fmt.Sprintf("1.0.%d", i)
			bundle := &api.Bundle{CsvName: pkg + ".v" + version, PackageName: pkg, ChannelName: "stable", Version: version}
			if err := call.Stream.SendMsg(bundle); err != nil {
				return err
			}
			select {
			case <-time.After(pause):
			case <-call.Context.Done():
				return call.Context.Err()
			}
		}
	}
}
