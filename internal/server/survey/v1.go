package survey

import (
	"slices"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/status"
)

// olmV1 has no item for a cluster without OLM v1.
func olmV1(found facts.V1) []status.Item {
	if found.Manager.Kind == facts.GapNotNeeded {
		return nil
	}
	manager := status.Item{Topic: "OLM v1", State: status.OK, Summary: found.Manager.Value.String() + " runs"}
	switch {
	case found.Manager.State != facts.Present:
		manager.State, manager.Summary, manager.Fix = status.Blind, "its settings are unknown: "+found.Manager.Why, "start operator-controller, or "+reinstall
	case found.Manager.Value.Minors == nil:
		manager.State, manager.Summary, manager.Fix = status.Blind, "its version is unknown", "set the GatePolicy's spec.olm.v1Version"
	}
	const topic = "ClusterCatalogs"
	if found.ClusterCatalogs.State != facts.Present {
		return []status.Item{manager, {Topic: topic, State: status.Blind, Summary: "cannot be listed: " + found.ClusterCatalogs.Why, Fix: reinstall}}
	}
	available := slices.DeleteFunc(found.ClusterCatalogs.Value, func(c facts.ClusterCatalog) bool { return !c.Selected })
	var blind []status.Item
	for _, c := range available {
		if !c.Serves() {
			blind = append(blind, status.Item{Summary: c.Name + " is not Serving", Fix: "kubectl describe clustercatalog says why"})
		} else if c.Offers.State != facts.Present {
			blind = append(blind, status.Item{Summary: c.Name + ": " + c.Offers.Why, Fix: "let the gate's pods reach " + c.Status.URLs.Base})
		}
	}
	return append([]status.Item{manager}, counted(topic, "%d of %d can be read", len(available), blind)...)
}
