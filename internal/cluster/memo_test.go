package cluster

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMemo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fetches atomic.Int64
		m := memo[int64]{refreshAfter: time.Minute, fetch: func(context.Context) (int64, error) {
			n := fetches.Add(1)
			time.Sleep(time.Second)
			return n, nil
		}}
		get := func(since time.Time) int64 {
			value, err := m.get(t.Context(), since)
			require.NoError(t, err)
			return value
		}

		hasty, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := m.get(hasty, time.Time{})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.EqualValues(t, 2, get(time.Now()), "a fetch that began earlier confirms nothing")
		require.EqualValues(t, 2, get(time.Time{}))

		time.Sleep(2 * time.Minute)
		require.EqualValues(t, 2, get(time.Time{}), "an old value is served while it is refreshed")
		time.Sleep(2 * time.Second)
		require.EqualValues(t, 3, get(time.Time{}))

		m.expire()
		require.EqualValues(t, 4, get(time.Time{}))
	})
}
