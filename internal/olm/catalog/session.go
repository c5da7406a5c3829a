package catalog

import (
	"context"
	"errors"
	"net"
	"sync/atomic"

	"github.com/operator-framework/operator-registry/pkg/api"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// session is one connection to a catalog. It never reconnects, so all that is read over it comes from one server.
type session struct {
	api.RegistryClient
	limits *limits
	client *grpc.ClientConn
	conn   *watchedConn
	// fetches bounds the GetBundle calls in flight.
	fetches *semaphore.Weighted
}

// connect dials the source. It calls onDrop, from another goroutine, when the connection ends for any reason.
func connect(ctx context.Context, source Source, l *limits, onDrop func()) (*session, error) {
	dialCtx, cancel := context.WithTimeout(ctx, l.connect)
	defer cancel()
	raw, err := source.Dial(dialCtx, source.Address)
	if err != nil {
		return nil, dialFailure(err)
	}
	conn := &watchedConn{Conn: raw, onDrop: onDrop}

	var handed atomic.Bool
	options := []grpc.DialOption{
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if handed.Swap(true) {
				return nil, net.ErrClosed
			}
			return conn, nil
		}),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithNoProxy(),
		grpc.WithDisableServiceConfig(),
		grpc.WithDisableRetry(),
		grpc.WithIdleTimeout(0),
		grpc.WithMaxHeaderListSize(64 << 10),
		grpc.WithStaticStreamWindowSize(mib),
		grpc.WithStaticConnWindowSize(2 * mib),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(l.message), grpc.ForceCodec(boundedCodec{})),
	}
	if httpguts.ValidHostHeader(source.Address) {
		// A service mesh routes by it.
		options = append(options, grpc.WithAuthority(source.Address))
	}
	// The target is a constant, so that an address cannot choose one of gRPC's resolvers.
	client, err := grpc.NewClient("passthrough:///catalog", options...)
	if err != nil {
		_ = raw.Close()
		return nil, dialFailure(err)
	}
	return &session{RegistryClient: api.NewRegistryClient(client), limits: l, client: client, conn: conn, fetches: semaphore.NewWeighted(4)}, nil
}

func (s *session) alive() bool { return s != nil && !s.conn.closed.Load() }

func (s *session) close() {
	// The socket goes first, or gRPC would wait to write a farewell to a server that does not read.
	_ = s.conn.Close()
	_ = s.client.Close()
}

// watchedConn notices the end of a connection: gRPC closes it as soon as a read fails.
type watchedConn struct {
	net.Conn
	closed atomic.Bool
	onDrop func()
}

func (c *watchedConn) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	go c.onDrop()
	return c.Conn.Close()
}

var errTooManyFields = errors.New("too many fields")

// boundedCodec is the protobuf codec, with a count of a reply's fields before anything is allocated for them.
type boundedCodec struct{}

func (boundedCodec) Name() string { return "proto" }

func (boundedCodec) Marshal(v any) ([]byte, error) { return proto.Marshal(v.(proto.Message)) }

func (boundedCodec) Unmarshal(data []byte, v any) error {
	for rest, fields := data, 1; len(rest) > 0; fields++ {
		_, _, n := protowire.ConsumeField(rest)
		if n < 0 {
			return protowire.ParseError(n)
		}
		if fields > maxFields {
			return errTooManyFields
		}
		rest = rest[n:]
	}
	return proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, v.(proto.Message))
}
