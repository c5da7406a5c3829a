// Package integration tests the whole gate: the webhook binary behind a real API server, with real catalog servers and registries.
//
// Most tests share one bed and keep to namespaces of their own. A test that changes something cluster-wide there
// does not call t.Parallel, so that it runs alone; one that disturbs the gate itself starts a bed of its own.
package integration

import (
	"context"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/test/testbed"
)

var (
	sharedBed   bed
	startShared = sync.OnceValue(func() error {
		if err := sharedBed.start(context.Background(), testbed.Options{}); err != nil {
			return err
		}
		return sharedBed.startGate(context.Background(), testbed.GateOptions{FailClosed: true, Patient: true})
	})
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run at once than a small machine has cores. The command line overrides this.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	code := m.Run()
	if err := sharedBed.stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// shared returns the shared bed. Its gate fails closed, so that a late or crashed gate cannot pass for a lenient one.
func shared(t *testing.T) *bed {
	t.Helper()
	require.NoError(t, startShared())
	return &sharedBed
}
