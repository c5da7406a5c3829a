package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"time"

	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

const (
	// One visitor comes in each period, and leaves when that many more have come.
	churnPeriod  = 40 * time.Second
	churnPresent = 4
	churnSamples = 12
)

// liveSize is what the gate holds on to.
type liveSize struct{ heapMiB, goroutines float64 }

// churn has visitors come and go for an hour, and compares what the gate holds at the end with what it held half way.
func churn(ctx context.Context) ([]figure, error) {
	if err := needPprof(); err != nil {
		return nil, err
	}
	return onBed(ctx, 1, []fixture.Package{withImages(probePackage, 3)}, func(b *bed) ([]figure, error) {
		gate, err := b.startGate(ctx, probePackage)
		if err != nil {
			return nil, err
		}
		length := time.Duration(tenthIfQuick(60)) * time.Minute
		sizes, err := b.sampleChurn(ctx, gate, length)
		if err != nil {
			return nil, fmt.Errorf("%w; the gate's log ends:\n%s", err, gate.LogTail(10))
		}
		start, middle, end := sizes[0], sizes[churnSamples/2], sizes[churnSamples]
		half, whole := fmt.Sprintf("Churn, after %.0f minutes: ", length.Minutes()/2), fmt.Sprintf("Churn, after %.0f minutes: ", length.Minutes())
		heap := func(s liveSize) string { return fmt.Sprintf("%.1f MiB", s.heapMiB) }
		// Idle connections make the goroutines vary more than the heap.
		const flat, heapSlack, goroutineSlack = "flat in the second half", 1.05, 1.1
		return []figure{
			{what: half + "live heap", gate: heap(middle), baseline: heap(start)},
			{whole + "live heap", heap(end), heap(middle), fmt.Sprintf("%+.1f MiB", end.heapMiB-middle.heapMiB), flat, end.heapMiB <= heapSlack*middle.heapMiB},
			{what: half + "goroutines", gate: fmt.Sprint(middle.goroutines), baseline: fmt.Sprint(start.goroutines)},
			{
				whole + "goroutines", fmt.Sprint(end.goroutines), fmt.Sprint(middle.goroutines),
				fmt.Sprintf("%+.0f", end.goroutines-middle.goroutines), flat, end.goroutines <= goroutineSlack*middle.goroutines,
			},
		}, nil
	})
}

// sampleChurn returns the gate's size at the start and after each equal part of the length, always just before an arrival.
func (b *bed) sampleChurn(ctx context.Context, gate *testbed.Gate, length time.Duration) (sizes []liveSize, err error) {
	var present []*visitor
	tick := time.NewTicker(churnPeriod)
	defer tick.Stop()
	for n, start := 0, time.Now(); ; n++ {
		if time.Since(start) >= length*time.Duration(len(sizes))/churnSamples {
			size, err := readLiveSize(ctx, gate)
			if err != nil {
				return nil, err
			}
			log.Printf("after %s and %d visitors: %.1f MiB, %.0f goroutines", time.Since(start).Round(time.Second), n, size.heapMiB, size.goroutines)
			sizes = append(sizes, size)
			if len(sizes) > churnSamples {
				return sizes, nil
			}
		}
		v := newVisitor(b, n)
		if err := v.arrive(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", v.name, err)
		}
		present = append(present, v)
		if len(present) > churnPresent {
			if err := present[0].leave(ctx); err != nil {
				return nil, fmt.Errorf("removing %s: %w", present[0].name, err)
			}
			present = present[1:]
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-tick.C:
		}
	}
}

// needPprof picks an address for the gate's /debug/pprof, unless the flag gave one.
func needPprof() error {
	if *pprofAddr != "" {
		return nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	*pprofAddr = listener.Addr().String()
	return listener.Close()
}

// readLiveSize returns the lowest of a few readings, each after a forced collection.
// That leaves out the work that happens to be under way, and what a sync.Pool keeps through one collection.
func readLiveSize(ctx context.Context, gate *testbed.Gate) (liveSize, error) {
	lowest := liveSize{math.Inf(1), math.Inf(1)}
	for range 6 {
		collectErr := forceCollection(ctx)
		heap, heapErr := gate.Metric(ctx, "go_gc_heap_live_bytes")
		goroutines, err := gate.Metric(ctx, "go_goroutines")
		if collectErr != nil || heap == 0 || goroutines == 0 {
			return liveSize{}, errors.Join(errors.New("cannot read the gate's heap and goroutines"), collectErr, heapErr, err)
		}
		lowest = liveSize{min(lowest.heapMiB, heap/(1<<20)), min(lowest.goroutines, goroutines)}
		time.Sleep(time.Second / 2)
	}
	return lowest, nil
}

func forceCollection(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+*pprofAddr+"/debug/pprof/heap?gc=1", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", request.URL, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
