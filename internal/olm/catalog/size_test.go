package catalog

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/test/testbed/catalogserver"
	"github.com/subgate/subgate/test/testbed/realdata"
)

// The memory limits count an estimate, so it has to be near what the heap shows.
func TestTheEstimatedSizeOfARealCatalog(t *testing.T) {
	server := catalogserver.NewFS(t, os.DirFS(filepath.Join(realdata.Dir(t), "catalog")))
	heap := func() int64 {
		// The second collection empties the buffer pools.
		runtime.GC()
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	read := func() *Index {
		store := testStore(t)
		defer store.Close()
		return mustIndex(t, store, sourceAt("olm", server.Addr), Freshness{})
	}

	// Earlier tests may still be giving memory back, which the median leaves out.
	var indexes []*Index
	var growth []int64
	for range 7 {
		before := heap()
		indexes = append(indexes, read())
		growth = append(growth, heap()-before)
	}
	slices.Sort(growth)
	measured := growth[len(growth)/2]
	t.Logf("estimated %d bytes, measured %d", indexes[0].size, measured)
	assert.InEpsilon(t, measured, indexes[0].size, 0.5)
}
