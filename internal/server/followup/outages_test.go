package followup

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
)

func TestOnlyAnOutageThatLastsIsPassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, catalog := newOutages(), types.NamespacedName{Name: "main"}
		var lasted atomic.Int64
		stay := func(serving bool, duration time.Duration) (young bool) {
			o.note(catalog, serving, func() { lasted.Add(1) })
			time.Sleep(duration)
			return o.anyYoung([]types.NamespacedName{catalog})
		}
		assert.False(t, stay(false, time.Second), "one that has never served has no outage")
		for range 4 {
			assert.False(t, stay(true, time.Second))
			assert.True(t, stay(false, patience-time.Second))
		}
		assert.Zero(t, lasted.Load())
		assert.False(t, stay(false, 2*time.Second))
		assert.EqualValues(t, 1, lasted.Load())
	})
}
