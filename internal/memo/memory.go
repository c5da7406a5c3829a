package memo

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// All work that takes much memory for a moment draws on one budget, since the process has one limit.
// What is kept for longer has the bounds of its cache.
const (
	// Work below this is bounded by how much of it runs at once, and never waits behind a large piece.
	smallWork = 8 << 20
	// No piece counts for more, so that each fits beside the downloads.
	largestWork = 96 << 20
	// DownloadBytes is the most that one download may keep.
	DownloadBytes = 32 << 20
	downloads     = 2
)

var (
	memory = semaphore.NewWeighted(largestWork + downloads*DownloadBytes)
	// A download holds its bytes while it waits for those to parse them. Any more of them could wait on each other for ever.
	downloading = NewSlots(downloads, 1)
)

// Reserve waits until work of about that many bytes fits. The caller may hold a download, and nothing else.
func Reserve(ctx context.Context, bytes int) (release func(), err error) {
	if bytes < smallWork {
		return func() {}, nil
	}
	share := int64(min(bytes, largestWork))
	if memory.Acquire(ctx, share) != nil {
		return nil, context.Cause(ctx)
	}
	return func() { memory.Release(share) }, nil
}

// ReserveDownload waits until a large download fits. A party has one at a time, so that a slow one holds up only its own.
func ReserveDownload(ctx context.Context, party string) (release func(), err error) {
	leave, err := downloading.Acquire(ctx, party)
	if err != nil {
		return nil, err
	}
	free, err := Reserve(ctx, DownloadBytes)
	if err != nil {
		leave()
		return nil, err
	}
	return func() {
		free()
		leave()
	}, nil
}
