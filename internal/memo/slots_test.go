package memo

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShares(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewSlots(3, 2)
		var releases []func()
		gets := func(owner string) bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			release, err := pool.Acquire(ctx, owner)
			if err == nil {
				releases = append(releases, release)
			}
			return err == nil
		}
		require.True(t, gets("a"))
		require.True(t, gets("a"))
		assert.False(t, gets("a"), "an owner got more than its share")
		require.True(t, gets("b"))
		assert.False(t, gets("c"), "the pool gave more than it has")

		releases[0]()
		require.True(t, gets("c"))
		for _, release := range releases[1:] {
			release()
		}
		assert.Empty(t, pool.owners)
	})
}
