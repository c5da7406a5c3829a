package integration

import (
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/playedolm"
)

func TestAnUpgradeOnTopOfAnUnfinishedInstallIsChecked(t *testing.T) {
	t.Parallel()
	missing := fixture.Image{Missing: true}
	for image, upgrade := range map[string]fixture.Bundle{
		"app/operator:v1.1.0": {Channels: []string{"fast"}, Operator: missing},
		"lib/operator:v1.0.0": {Channels: []string{"fast"}, Requires: map[string]string{"lib": ">=1.0.0"}},
	} {
		t.Run(image, func(t *testing.T) {
			s := shared(t).space(t, v1alpha1.ModeEnforce)
			site := s.ownSite()
			app := fixture.Package{Name: "app", Bundles: []fixture.Bundle{{Channels: []string{"stable", "fast"}}, upgrade}}
			c := s.serveFrom(site, app, fixture.Package{Name: "lib", Bundles: []fixture.Bundle{{Operator: missing}}})
			content, err := site.Build(app)
			require.NoError(t, err)
			sub := s.seed(onChannel(c.sub("app"), "stable"))
			require.NoError(t, playedolm.New(t, s.Cluster, site).BeginInstall(s.ctx, sub, content.Bundle("app.v1.0.0")))

			response := settle(t, []string{brokenFinding}, func() testbed.Response {
				return s.patch(sub.DeepCopy(), `{"spec": {"channel": "fast"}}`, client.DryRunAll)
			})
			require.Contains(t, response.Text(), image)
		})
	}
}
