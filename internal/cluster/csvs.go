package cluster

import (
	"context"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/memo"
)

// InstalledCSVs reads the Deployments of an installed CSV, which the watch leaves out.
type InstalledCSVs struct {
	live client.Reader
	read *memo.Cache[csvGeneration, *operators.ClusterServiceVersion]
}

type csvGeneration struct {
	uid        types.UID
	generation int64
}

// NewInstalledCSVs reads from live.
func NewInstalledCSVs(live client.Reader, work *memo.Group) *InstalledCSVs {
	return &InstalledCSVs{live, memo.NewCache[csvGeneration, *operators.ClusterServiceVersion]("csv", work, 2<<20)}
}

// WithDeployments returns the CSV with all that OLM makes its Deployments from. It reads each generation once.
func (c *InstalledCSVs) WithDeployments(ctx context.Context, watched *operators.ClusterServiceVersion) (*operators.ClusterServiceVersion, error) {
	return c.read.Get(ctx, csvGeneration{watched.UID, watched.Generation}, time.Time{}, func(ctx context.Context) memo.Answer[*operators.ClusterServiceVersion] {
		var whole, kept operators.ClusterServiceVersion
		if err := c.live.Get(ctx, client.ObjectKeyFromObject(watched), &whole); err != nil {
			return memo.Answer[*operators.ClusterServiceVersion]{Err: err}
		}
		kept.Name, kept.Spec.WebhookDefinitions, kept.Spec.APIServiceDefinitions = whole.Name, whole.Spec.WebhookDefinitions, whole.Spec.APIServiceDefinitions
		deployments := whole.Spec.InstallStrategy.StrategySpec.DeploymentSpecs
		kept.Spec.InstallStrategy.StrategySpec.DeploymentSpecs = deployments
		size := 0
		for i := range deployments {
			size += 4 * deployments[i].Spec.Size()
		}
		return memo.Answer[*operators.ClusterServiceVersion]{Value: &kept, TTL: time.Hour, Bytes: size}
	})
}
