package integration

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

func TestALateAnswerSaysSoInTheAuditLog(t *testing.T) {
	const late = "validate.subgate.io/late"
	b := shared(t)
	b.usePolicy(t, checkBudget(300*time.Millisecond))
	s := b.space(t, v1alpha1.ModeWarn)
	site := s.ownSite()
	sub := s.serveFrom(site, fixture.Package{Name: "app"}).sub("app")
	release := make(chan struct{})
	site.Registry.SetFault(ociregistry.Hang(release))
	assert.Equal(t, "true", s.expect(sub, "CheckIncomplete=Unverified").Audit[late])

	close(release)
	eventually(t, func() error {
		if response := s.try(sub); response.Audit[late] != "" || response.Audit["validate.subgate.io/verdict"] != "pass" {
			return errors.New("the answer is still late: " + response.Text())
		}
		return nil
	})
}
