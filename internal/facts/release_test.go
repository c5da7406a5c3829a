package facts

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/api/v1alpha1"
)

func TestABackportIsDatedByItsPatchRelease(t *testing.T) {
	type answer struct{ does, known bool }
	for want, versions := range map[answer][]string{
		{true, true}:   {"4.16.49", "4.18.23", "4.20", "4.20.0-rc.1", "5.0.0", "0.32.0"},
		{false, true}:  {"4.16.47", "4.18.22", "4.19.0", "0.31.0"},
		{false, false}: {"4.16.48", "4.18", "4.19.0-0.nightly-2025-09-01", "4.12.80", ""},
	} {
		for _, version := range versions {
			does, known := Release{}.Overridden(v1alpha1.OLM{Version: version}).Does(InstallsNetworkPolicies)
			assert.Equal(t, want, answer{does, known}, version)
		}
	}
}
