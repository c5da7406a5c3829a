package cluster

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/subgate/subgate/internal/facts"
)

// GapOf says why a read that failed left a fact unknown.
func GapOf(err error) facts.Gap {
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return facts.TimedOut()
	case meta.IsNoMatchError(err):
		return facts.Failed("OLM's APIs are not installed")
	}
	return facts.Failed(err.Error())
}
