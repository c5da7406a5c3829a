package engine

import (
	"context"
	"time"
)

// Each step that can hang gets a share of the time that is left, so that the steps after it get some too. The shares of nested steps multiply.
const (
	// ShareOfMain is for the work that a step exists for. The rest is for a few reads from the API server.
	ShareOfMain = 0.9
	// ShareOfCatalogs leaves time to read the bundles.
	ShareOfCatalogs = 0.8
	// ShareOfOptional is for work without which the judgement is still of use.
	ShareOfOptional = 0.5
	// shareOfWaiting leaves time to check the catalog that was waited for.
	shareOfWaiting = 0.7
	// shareOfCaches keeps one slow registry from using up the time to confirm what the others said.
	shareOfCaches = 0.6
)

// TimeLeft returns a share of the time until ctx's deadline.
func TimeLeft(ctx context.Context, share float64) time.Duration {
	deadline, set := ctx.Deadline()
	if !set {
		return time.Hour
	}
	return time.Duration(float64(time.Until(deadline)) * share)
}
