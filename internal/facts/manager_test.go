package facts

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/api/v1alpha1"
)

func TestManagerHas(t *testing.T) {
	const yes, no, unknown = "yes", "no", "unknown"
	release := func(version string) Manager { return Manager{Minors: MinorsOf(version), Gates: map[string]bool{}} }
	gated := func(version string, on bool) Manager {
		return Manager{Minors: MinorsOf(version), Gates: map[string]bool{"WebhookProviderCertManager": on}}
	}
	for name, c := range map[string]struct {
		manager Manager
		feature Feature
		want    string
	}{
		"before it came":                   {release("v1.5.1"), CertManagerWebhooks, no},
		"since it came":                    {release("v1.6.0"), CertManagerWebhooks, yes},
		"turned on early":                  {gated("v1.5.1", true), CertManagerWebhooks, yes},
		"turned off":                       {gated("v1.8.0", false), CertManagerWebhooks, no},
		"turned on in an unknown release":  {gated("devel", true), CertManagerWebhooks, yes},
		"an unknown release":               {release("devel"), CertManagerWebhooks, unknown},
		"unknown arguments":                {Manager{Minors: MinorsOf("v1.5.1")}, CertManagerWebhooks, unknown},
		"unknown arguments, and no gate":   {Manager{Minors: MinorsOf("v1.5.1")}, InstallsDependencies, no},
		"nothing known":                    {Manager{}, InstallsDependencies, unknown},
		"the account rules out the latest": {Manager{UsesAccount: true}, InstallsDependencies, no},
		"the last release that was read":   {release("v1.11.0"), InstallsDependencies, no},
		"a later one":                      {release("v1.12.0"), InstallsDependencies, unknown},
		"the one release that has it":      {release("v1.8.2"), WatchesOneNamespace, yes},
		"the next":                         {release("v1.9.0"), WatchesOneNamespace, no},
		"an OpenShift cut between the two": {release("4.22.1"), WatchesOneNamespace, unknown},
		"an OpenShift before it":           {release("4.20.3"), ServiceCAWebhooks, no},
		"an OpenShift with it":             {release("4.21.0"), ServiceCAWebhooks, yes},
		"an OpenShift in no table":         {release("5.9.0"), ServiceCAWebhooks, unknown},
		"the policy's word":                {release("v1.5.1").Overridden(v1alpha1.OLM{V1Version: "1.6"}), CertManagerWebhooks, yes},
		"the policy's word on OLM v0":      {release("v1.5.1").Overridden(v1alpha1.OLM{Version: "v0.28.0"}), CertManagerWebhooks, no},
	} {
		has, known := c.manager.Has(c.feature)
		assert.Equal(t, []bool{c.want == yes, c.want != unknown}, []bool{has, known}, name)
		assert.Equal(t, c.want == no, c.manager.Lacks(c.feature), name)
	}
}
