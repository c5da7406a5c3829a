package followup

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

func TestOnlyTheSameFaultIsRewordedInSilence(t *testing.T) {
	open, key := newTracker(), types.NamespacedName{Name: "app"}
	defer open.reset()
	found := func(code checks.Code, culprit string) []checks.Finding {
		return []checks.Finding{{Code: code, Class: checks.Waiting, Culprit: culprit}}
	}
	for code, want := range map[checks.Code]bool{checks.CatalogStarting: true, checks.NamespaceBlocked: false} {
		open.note(key, verdict.Of(found(code, "a"), ""), found(code, "a"))
		assert.Equal(t, want, open.onlyRewords(key, found(code, "a")), code)
		assert.False(t, open.onlyRewords(key, found(code, "b")), code)
	}
}

func TestTheTrackerIsSafeForManyWorkers(t *testing.T) {
	open := newTracker()
	defer open.reset()
	var workers sync.WaitGroup
	for i := range 8 {
		workers.Go(func() {
			key := types.NamespacedName{Namespace: "team", Name: fmt.Sprint(i)}
			open.watch(key)
			open.note(key, verdict.Of(nil, "app.v1"), nil)
			if i%2 == 0 {
				open.forget(key)
			}
		})
	}
	workers.Wait()
	assert.Len(t, open.in("team"), 4)
}
