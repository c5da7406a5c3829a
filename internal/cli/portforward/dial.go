package portforward

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// Dial opens one connection to the target. Unlike kubectl port-forward, it opens no port on this machine.
func (t *Target) Dial(ctx context.Context, config *rest.Config) (net.Conn, error) {
	type outcome struct {
		conn net.Conn
		err  error
	}
	// client-go's dialers take no context.
	done := make(chan outcome)
	go func() {
		conn, err := t.connect(config)
		select {
		case done <- outcome{conn, err}:
		case <-ctx.Done():
			if conn != nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case result := <-done:
		if result.err != nil {
			return nil, fmt.Errorf("port-forward to pod %s: %w", t.Pod, result.err)
		}
		return result.conn, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *Target) connect(config *rest.Config) (net.Conn, error) {
	dialer, err := t.dialer(config)
	if err != nil {
		return nil, err
	}
	session, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, err
	}
	data, err := t.openStreams(session)
	if err != nil {
		_ = session.Close()
		return nil, err
	}
	// The pipe adds the deadlines that gRPC needs and a stream lacks.
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, data)
		_ = far.Close()
	}()
	go func() {
		_, _ = io.Copy(data, far)
		_ = session.Close()
	}()
	return near, nil
}

// dialer prefers WebSockets, which pass through proxies, and falls back to SPDY for older API servers.
func (t *Target) dialer(config *rest.Config) (httpstream.Dialer, error) {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	url := core.RESTClient().Post().Resource("pods").Namespace(t.Pod.Namespace).Name(t.Pod.Name).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	webSocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, config)
	if err != nil {
		return nil, err
	}
	direct := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	return portforward.NewFallbackDialerForStreaming(webSocket, direct, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}), nil
}

// openStreams opens the pair that the kubelet expects, and returns the one for data.
func (t *Target) openStreams(session httpstream.Connection) (httpstream.Stream, error) {
	open := func(streamType string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, streamType)
		headers.Set(corev1.PortHeader, strconv.Itoa(int(t.Port)))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return session.CreateStream(headers)
	}
	failures, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	go func() {
		if n, _ := io.Copy(io.Discard, failures); n > 0 {
			_ = session.Close()
		}
	}()
	return open(corev1.StreamTypeData)
}
