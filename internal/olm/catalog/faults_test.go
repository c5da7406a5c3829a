package catalog

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

const secret = "words-of-the-server"

func only(method string, fault catalogserver.Fault) catalogserver.Fault {
	return func(call catalogserver.Call, serve func() error) error {
		if call.Method != method {
			return serve()
		}
		return fault(call, serve)
	}
}

// repeat makes ListBundles send a message without end.
func repeat(pause time.Duration, message func(i int) any) catalogserver.Fault {
	return only("ListBundles", func(call catalogserver.Call, _ func() error) error {
		for i := 0; ; i++ {
			if err := call.Stream.SendMsg(message(i)); err != nil {
				return err
			}
			time.Sleep(pause)
		}
	})
}

func padded(size int) func(int) any {
	return func(i int) any {
		return &api.Bundle{PackageName: "db", ChannelName: "stable", CsvName: fmt.Sprint("db.v", i), Properties: []*api.Property{
			{Type: "padding", Value: fmt.Sprint(i, strings.Repeat("0", size))},
		}}
	}
}

func TestFaults(t *testing.T) {
	const short = 100 * time.Millisecond
	for name, c := range map[string]struct {
		fault catalogserver.Fault
		tune  func(*limits)
		want  string
	}{
		"hangs":               {catalogserver.Hang(nil), func(l *limits) { l.silence = short }, "the catalog sent nothing for 100ms"},
		"hangs on a package":  {only("GetPackage", catalogserver.Hang(nil)), func(l *limits) { l.silence = short }, "the catalog sent nothing for 100ms"},
		"drips":               {repeat(tick, padded(0)), func(l *limits) { l.listing = time.Second }, "the catalog did not finish its listing in 1s"},
		"fails":               {catalogserver.Fail(codes.Internal, secret), nil, "ListBundles failed with gRPC status Internal"},
		"fails for a package": {only("GetPackage", catalogserver.Fail(codes.Unknown, secret)), nil, "GetPackage failed with gRPC status Unknown"},
		"makes up a status":   {catalogserver.Fail(4711, secret), nil, errNonsense.Error()},
		"sends no names":      {repeat(0, func(int) any { return &api.Bundle{} }), nil, errNonsense.Error()},
		"sends bad text":      {repeat(0, func(int) any { return wrapperspb.Bytes([]byte(secret + "\xff")) }), nil, errNonsense.Error()},
		"sends many entries": {
			repeat(0, padded(0)), func(l *limits) { l.entries = 1000 },
			"the catalog is over a limit: a catalog may have 1000 channel entries",
		},
		"sends many bytes": {
			repeat(0, padded(10_000)), func(l *limits) { l.listed = 2 * mib },
			"the catalog is over a limit: a catalog's listing may have 2 MiB",
		},
		"fills the memory": {
			repeat(0, padded(10_000)), func(l *limits) { l.namespaceMemory = 2 * mib },
			"the catalog is over a limit: the catalogs of one namespace may take 2 MiB of memory",
		},
		"sends a huge reply": {
			repeat(0, padded(2*mib)), nil,
			"the catalog is over a limit: one reply may have 1 MiB",
		},
		"sends many fields": {
			repeat(0, func(int) any { return &api.Bundle{Skips: make([]string, maxFields+1)} }), nil,
			"the catalog is over a limit: one reply may have 20000 fields",
		},
	} {
		t.Run(name, func(t *testing.T) {
			server, source := serve(t, named("db")...)
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction(OLMTimer))
			store := testStore(t, func(l *limits) { l.message = mib })
			defer store.Close()
			mustIndex(t, store, source, Freshness{})

			usual := store.global.limits
			if c.tune != nil {
				c.tune(&store.global.limits)
			}
			server.SetFault(c.fault)
			_, err := store.Index(t.Context(), source, now())
			require.EqualError(t, err, c.want)
			assert.NotErrorIs(t, err, context.DeadlineExceeded, "that is for the caller's own deadline")

			listings := server.Calls("ListBundles")
			_, err = store.Index(t.Context(), source, Freshness{})
			require.EqualError(t, err, c.want, "the old index is served")
			if strings.HasPrefix(c.want, ErrLimit.Error()) {
				assert.ErrorIs(t, err, ErrLimit)
				assert.Equal(t, listings, server.Calls("ListBundles"), "a catalog over a limit is listed for each caller")
				source.Revision = "smaller"
			}

			store.global.limits = usual
			server.SetFault(nil)
			assert.Equal(t, []string{"db"}, mustIndex(t, store, source, now()).Packages())
		})
	}
}

func TestADeadServersIndexIsNotServed(t *testing.T) {
	server, source := serve(t, named("db")...)
	store := testStore(t)
	first := mustIndex(t, store, source, Freshness{})

	server.SetDown(true)
	require.Eventually(t, func() bool {
		_, err := store.Index(t.Context(), source, Freshness{})
		return err != nil
	}, patience, tick)

	server.SetDown(false)
	assert.Same(t, first, mustIndex(t, store, source, now()))
}

func TestACatalogReplacedInMidListing(t *testing.T) {
	server, source := serve(t, named("old")...)
	replacement := files(t, named("new")...)
	var once sync.Once
	server.SetFault(only("GetPackage", func(_ catalogserver.Call, serve func() error) error {
		once.Do(func() { assert.NoError(t, server.Replace(replacement)) })
		return serve()
	}))
	assert.Equal(t, []string{"new"}, mustIndex(t, testStore(t), source, Freshness{}).Packages())
}

func TestASlowCatalogKeepsItsIndex(t *testing.T) {
	server, source := serve(t, named("db")...)
	source.Fixed, source.Revision = true, "pod"
	store := testStore(t)
	mustIndex(t, store, source, Freshness{})

	server.SetFault(catalogserver.Hang(nil))
	ctx, cancel := context.WithTimeout(t.Context(), tick)
	defer cancel()
	_, err := store.Index(ctx, source, now("db"))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	podless := source
	podless.Fixed, podless.Revision = false, ""
	_, err = store.Index(ctx, podless, now("db"))
	require.ErrorIs(t, err, context.DeadlineExceeded)

	server.SetFault(nil)
	mustIndex(t, store, source, now("db"))
	assert.Nil(t, store.catalogs[source.Key].flight)
	assert.Equal(t, 1, server.Calls("ListBundles"))
}

func TestAWaiterOutlastsAnotherViewOfTheCatalog(t *testing.T) {
	for name, change := range map[string]func(*Source){
		"revision": func(s *Source) { s.Revision = "2" },
		"route":    func(s *Source) { s.Route = "2" },
		"tenant":   func(s *Source) { s.Tenant = true },
	} {
		t.Run(name, func(t *testing.T) { displaceAWaiter(t, change) })
	}
}

func displaceAWaiter(t *testing.T, change func(*Source)) {
	server, source := serve(t, named("db")...)
	store := testStore(t)
	server.SetFault(catalogserver.Hang(nil))
	var waiter sync.WaitGroup
	waiter.Go(func() {
		_, err := store.Index(t.Context(), source, Freshness{})
		assert.NoError(t, err)
	})
	awaitCalls(t, server, "ListBundles", 1)
	server.SetFault(nil)
	next := source
	change(&next)
	store.Warm(next)
	waiter.Wait()
}

func TestSomethingThatIsNotACatalog(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, secret, http.StatusBadGateway) }))
	defer web.Close()
	store, source := testStore(t), sourceAt("team", web.Listener.Addr().String())
	_, err := store.Index(t.Context(), source, Freshness{})
	assert.EqualError(t, err, "the connection broke, or what answers there is not a working catalog")

	web.Close()
	_, err = store.Index(t.Context(), source, now())
	assert.EqualError(t, err, "cannot connect: connection refused")
}

func TestADialFromBeforeReadyIsNotAwaited(t *testing.T) {
	_, ready := serve(t, named("db")...)
	ready.Ready = true
	// A Service with no endpoints may swallow a connection for good.
	starting, dialing := ready, make(chan struct{})
	starting.Ready, starting.Dial = false, func(ctx context.Context, _ string) (net.Conn, error) {
		close(dialing)
		<-ctx.Done()
		return nil, ctx.Err()
	}
	store := testStore(t, func(l *limits) { l.connect = 5 * time.Second })
	store.Warm(starting)
	<-dialing

	assert.Equal(t, []string{"db"}, mustIndex(t, store, ready, Freshness{}).Packages())
}

func TestAFailureFromBeforeReadyIsNotRepeated(t *testing.T) {
	_, ready := serve(t, named("db")...)
	ready.Ready = true
	starting := ready
	// A failure is remembered for as long as it took.
	starting.Ready, starting.Dial = false, func(context.Context, string) (net.Conn, error) {
		time.Sleep(300 * time.Millisecond)
		return nil, context.DeadlineExceeded
	}
	store := testStore(t)
	_, err := store.Index(t.Context(), starting, Freshness{})
	require.EqualError(t, err, "cannot connect: timed out")

	assert.Equal(t, []string{"db"}, mustIndex(t, store, ready, Freshness{}).Packages())
}

func TestReadinessThatFlapsKeepsTheIndex(t *testing.T) {
	server, source := serve(t, named("db")...)
	store := testStore(t)
	for _, source.Ready = range []bool{false, true, false, true} {
		mustIndex(t, store, source, Freshness{})
	}
	assert.Equal(t, 1, server.Calls("ListBundles"))
}

func TestAFailedBundleIsNotRemembered(t *testing.T) {
	server, source := serve(t, named("db")...)
	store, pick := testStore(t), facts.Pick{Package: "db", Channel: "stable", Name: "db.v1.0.0"}
	server.SetFault(only("GetBundle", catalogserver.Fail(codes.Unknown, secret)))
	_, err := store.Bundle(t.Context(), source, pick)
	assert.EqualError(t, err, "GetBundle failed with gRPC status Unknown")

	server.SetFault(nil)
	_, err = store.Bundle(t.Context(), source, pick)
	assert.NoError(t, err)
}

func TestOneTenantCannotHoldUpAnother(t *testing.T) {
	slow, _ := serve(t, named("db")...)
	healthy, _ := serve(t, named("db")...)
	slow.SetFault(catalogserver.Hang(nil))
	store := testStore(t)
	for i := range 3 * tenantLimits.listings {
		source := sourceAt("noisy", slow.Addr)
		source.Key.Name = fmt.Sprint("catalog-", i)
		store.Warm(source)
	}
	awaitCalls(t, slow, "ListBundles", tenantLimits.namespaceListings)

	mustIndex(t, store, sourceAt("quiet", healthy.Addr), Freshness{})
	mustIndex(t, store, sourceAt("olm", healthy.Addr), Freshness{})
	assert.Equal(t, tenantLimits.namespaceListings, slow.Calls("ListBundles"))
}

func TestTenantsShareABoundedMemory(t *testing.T) {
	server, global := serve(t, fixture.Package{Name: "db"})
	store := testStore(t, func(l *limits) { l.memory = 4 * catalogCost })
	mustIndex(t, store, global, Freshness{})
	for i := range 10 {
		mustIndex(t, store, sourceAt(fmt.Sprint("team-", i), server.Addr), Freshness{})
	}

	store.mu.Lock()
	defer store.mu.Unlock()
	var kept []string
	for key := range store.catalogs {
		kept = append(kept, key.Namespace)
	}
	assert.ElementsMatch(t, []string{"olm", "team-7", "team-8", "team-9"}, kept)
}

func TestADeadCatalogIsForgotten(t *testing.T) {
	server, source := serve(t, named("db")...)
	server.SetFault(catalogserver.Fail(codes.Internal, secret))
	store := testStore(t, func(l *limits) { l.retry = time.Millisecond })
	store.Warm(source)
	require.Eventually(t, func() bool {
		store.mu.Lock()
		defer store.mu.Unlock()
		return len(store.catalogs) == 0
	}, patience, tick)
	assert.Equal(t, 1+maxRetries, server.Calls("ListBundles"))
}
