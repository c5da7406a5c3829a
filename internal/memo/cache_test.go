package memo

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// counter is a cache whose every load takes a second, on synctest's clock, and returns its own number.
type counter struct {
	*Cache[string, int64]
	keep  Answer[int64]
	loads atomic.Int64
}

func withCounter(t *testing.T, keep Answer[int64], test func(*testing.T, *counter)) {
	synctest.Test(t, func(t *testing.T) {
		group := NewGroup(logr.Discard())
		defer group.Close()
		test(t, &counter{Cache: NewCache[string, int64]("test", group, 10*entryOverhead), keep: keep})
	})
}

func (c *counter) load(context.Context) Answer[int64] {
	answer := c.keep
	answer.Value = c.loads.Add(1)
	time.Sleep(time.Second)
	return answer
}

func (c *counter) get(t *testing.T, key string, since time.Time) int64 {
	value, err := c.Get(t.Context(), key, since, c.load)
	assert.NoError(t, err)
	return value
}

func TestCallersShareOneLoadUntilItExpires(t *testing.T) {
	withCounter(t, Answer[int64]{TTL: time.Minute}, func(t *testing.T, c *counter) {
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() { assert.EqualValues(t, 1, c.get(t, "a", time.Time{})) })
		}
		callers.Wait()
		assert.EqualValues(t, 1, c.get(t, "a", time.Time{}))
		time.Sleep(time.Minute)
		assert.EqualValues(t, 2, c.get(t, "a", time.Time{}))
	})
}

func TestSinceSkipsALoadThatBeganEarlier(t *testing.T) {
	for settled, want := range map[bool]int64{false: 2, true: 1} {
		withCounter(t, Answer[int64]{TTL: time.Minute, Settled: settled}, func(t *testing.T, c *counter) {
			go c.get(t, "a", time.Time{})
			time.Sleep(time.Millisecond)
			assert.Equal(t, want, c.get(t, "a", time.Now()))
		})
	}
}

func TestALoadOutlivesItsCaller(t *testing.T) {
	withCounter(t, Answer[int64]{TTL: time.Minute}, func(t *testing.T, c *counter) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := c.Get(ctx, "a", time.Time{}, c.load)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		time.Sleep(2 * time.Second)
		assert.EqualValues(t, 1, c.get(t, "a", time.Time{}))
	})
}

func TestTheLeastRecentlyUsedAnswerMakesRoom(t *testing.T) {
	withCounter(t, Answer[int64]{TTL: time.Hour, Bytes: 4 * entryOverhead}, func(t *testing.T, c *counter) {
		var got []int64
		for _, key := range []string{"a", "b", "a", "c", "a", "b"} {
			got = append(got, c.get(t, key, time.Time{}))
		}
		assert.Equal(t, []int64{1, 2, 1, 3, 1, 4}, got)

		c.keep.Bytes = 100 * entryOverhead
		assert.NotEqual(t, c.get(t, "huge", time.Time{}), c.get(t, "huge", time.Time{}))
		assert.EqualValues(t, 1, c.get(t, "a", time.Time{}), "an answer that cannot fit evicts nothing")
	})
}

func TestPanicsAndClosingAreErrorsThatAreNotKept(t *testing.T) {
	withCounter(t, Answer[int64]{TTL: time.Hour}, func(t *testing.T, c *counter) {
		_, err := c.Get(t.Context(), "a", time.Time{}, func(context.Context) Answer[int64] { panic("bug") })
		require.ErrorIs(t, err, ErrPanicked)
		assert.EqualValues(t, 1, c.get(t, "a", time.Time{}))

		c.group.Close()
		_, err = c.Get(t.Context(), "b", time.Time{}, c.load)
		require.ErrorIs(t, err, ErrClosed)
	})
}

func TestNewAnswersClearOutOldOnes(t *testing.T) {
	withCounter(t, Answer[int64]{TTL: 24 * time.Hour}, func(t *testing.T, c *counter) {
		c.Put("expired", Answer[int64]{TTL: time.Second})
		c.get(t, "unused", time.Time{})
		used := c.get(t, "used", time.Time{})

		time.Sleep(idleLimit / 2)
		c.get(t, "used", time.Time{})
		c.get(t, "second", time.Time{})
		assert.ElementsMatch(t, []string{"unused", "used", "second"}, c.kept.Keys())

		time.Sleep(idleLimit/2 + time.Second)
		c.Peek("second")
		c.get(t, "third", time.Time{})
		assert.ElementsMatch(t, []string{"used", "second", "third"}, c.kept.Keys())
		assert.Equal(t, c.capacity-3*entryOverhead, c.free)

		time.Sleep(10 * idleLimit)
		assert.Equal(t, used, c.get(t, "used", time.Time{}), "a cache that gains nothing lost an answer")
	})
}
