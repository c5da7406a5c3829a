// The test bed adds this file to each command that it builds. It stands in for a pod's /etc/resolv.conf,
// which only root could replace.
package main

import (
	"context"
	"net"
	"os"
)

func init() {
	server := os.Getenv("SUBGATE_TESTBED_DNS")
	if server == "" {
		return
	}
	net.DefaultResolver.PreferGo = true
	net.DefaultResolver.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", server)
	}
}
