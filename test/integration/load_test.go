package integration

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/testbed"
)

const (
	// burstSize requests meet each fault, so that one goroutine leaked by each is well above goroutineSlack,
	// which allows for idle connections.
	burstSize      = 40
	goroutineSlack = 25
)

func checkBudget(budget time.Duration) func(*v1alpha1.GatePolicySpec) {
	return func(spec *v1alpha1.GatePolicySpec) { spec.Budgets.Check = &metav1.Duration{Duration: budget} }
}

// burst makes many requests, eight at a time.
func burst(request func() testbed.Response) []testbed.Response {
	responses := make([]testbed.Response, burstSize)
	for batch := range slices.Chunk(responses, 8) {
		var group sync.WaitGroup
		for i := range batch {
			group.Go(func() { batch[i] = request() })
		}
		group.Wait()
	}
	return responses
}

// requireUnverified checks that the gate said that it could not tell, and nothing else but what is also given.
func requireUnverified(t *testing.T, findings []string, also ...string) {
	t.Helper()
	require.Subset(t, findings, also)
	rest := slices.DeleteFunc(slices.Clone(findings), func(finding string) bool { return slices.Contains(also, finding) })
	require.NotEmpty(t, rest, "what was not checked is called fine")
	for _, finding := range rest {
		require.True(t, strings.HasSuffix(finding, "=Unverified"), "the findings are %v", findings)
	}
}

// watchGoroutines returns a check that the gate is back to about as many goroutines as it has now.
func (b *bed) watchGoroutines(t *testing.T) (check func()) {
	t.Helper()
	before := math.Inf(1)
	for range 3 {
		before = min(before, b.metric(t, "go_goroutines"))
	}
	require.Positive(t, before)
	return func() {
		t.Helper()
		eventually(t, func() error {
			if now := b.metric(t, "go_goroutines"); now > before+goroutineSlack {
				return fmt.Errorf("the gate has %v goroutines, and had %v", now, before)
			}
			return nil
		})
	}
}
