package server

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheCollectorFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	PaceCollector()
	await := func(want func(percent uint64) bool) {
		t.Helper()
		require.Eventually(t, func() bool {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			return want(percent[0].Value.Uint64())
		}, time.Minute, 10*time.Millisecond)
	}
	index := make([]byte, 64<<20)
	await(func(percent uint64) bool { return percent == minGCPercent })
	runtime.KeepAlive(index)
	await(func(percent uint64) bool { return percent > 100 })
}
