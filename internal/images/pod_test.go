package images

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
)

func TestWhomACommandInAPodTrusts(t *testing.T) {
	for name, c := range map[string]struct {
		trust             facts.Trust
		redirected        bool
		stored            v1alpha1.GatePolicySpec
		allow, registries []string
		reached           bool
	}{
		"a stored global catalog":         {trust: facts.AsGlobal, reached: true},
		"with the manifests' mirrors":     {trust: facts.AsGlobal, redirected: true},
		"a stored tenant's catalog":       {trust: facts.AsTenant},
		"a manifest that claims olm":      {trust: facts.Untrusted},
		"on a global catalog's registry":  {trust: facts.Untrusted, registries: []string{away}, reached: true},
		"allowed by a flag":               {trust: facts.Untrusted, allow: []string{"10.0.0.0/8"}, reached: true},
		"allowed by the cluster's policy": {trust: facts.Untrusted, stored: v1alpha1.GatePolicySpec{Network: v1alpha1.Network{Allow: []string{away}}}, reached: true},
	} {
		t.Run(name, func(t *testing.T) {
			pod := NewPod(t.Context(), &objects{}, c.stored, c.allow, c.registries)
			pod.Redirected = c.redirected
			w := newWorldWith(t, Options{Workstation: true, Pod: &pod})
			w.trust = &c.trust
			// This is the manifests' GatePolicy, which tries both ways to grant trust.
			w.policy.Network.Allow, w.policy.Images.InsecureRegistries = []string{"0.0.0.0/0"}, []string{away}
			w.push(away+"/operator:v1", imageFor(t, "amd64"))
			w.place(away, "10.0.0.8", w.registry(away).Host)
			w.run(away + "/operator:v1")
			before := w.requests(away, "")

			image := w.operator()
			assert.Equal(t, c.reached, image.Status == facts.ImagePullable, "%+v", image)
			assert.Equal(t, c.reached, w.requests(away, "") > before)
		})
	}
}

func TestAWorkstationRefusesLinkLocalAddresses(t *testing.T) {
	w := newWorldWith(t, Options{Workstation: true})
	w.policy.Network.Allow = []string{away}
	w.place(away, "169.254.1.1", "")
	w.run(away + "/operator:v1")
	assert.Contains(t, w.operator().Reason, "link-local")
}
