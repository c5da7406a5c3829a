package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go's default lets garbage grow as large as the live heap. The gate's is mostly indexes and watched objects, which stay,
// so that would double a large cluster's memory, and on a small one collect after every hundred reviews.
const (
	minHeadroom  = 20 << 20
	minGCPercent = 60
	maxGCPercent = 300
)

func gcPercent(liveBytes uint64) int {
	return int(min(max(100*minHeadroom/max(liveBytes, 1), minGCPercent), maxGCPercent))
}

// PaceCollector fits the collector's target to the live heap after each collection, unless GOGC is set. GOMEMLIMIT still holds.
func PaceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	var pace func(struct{})
	pace = func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
		// The next collection frees this pointer.
		runtime.AddCleanup(new(*byte), pace, struct{}{})
	}
	pace(struct{}{})
}
