package memo

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestLargeWorkTakesTurnsAndSmallWorkDoesNot(t *testing.T) {
	reserved := func(release func(), err error) func() {
		require.NoError(t, err)
		return release
	}
	soon := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	defer reserved(ReserveDownload(t.Context(), "tenants"))()
	_, err := ReserveDownload(soon(), "tenants")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	defer reserved(ReserveDownload(t.Context(), "global"))()

	release := reserved(Reserve(t.Context(), 1<<30))
	_, err = Reserve(soon(), smallWork)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	reserved(Reserve(t.Context(), smallWork-1))()
	release()
	reserved(Reserve(t.Context(), largestWork))()
}
