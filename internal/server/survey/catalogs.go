package survey

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/olmv0"
	"github.com/subgate/subgate/internal/status"
	"github.com/subgate/subgate/internal/text"
)

// maxListed bounds the items of one topic.
const maxListed = 50

// counted puts a count before the items of a topic.
func counted(topic, summary string, total int, blind []status.Item) []status.Item {
	items := []status.Item{{Topic: topic, State: status.OK, Summary: fmt.Sprintf(summary, total-len(blind), total)}}
	if len(blind) > 0 {
		items[0].State = status.Blind
	}
	for _, item := range blind[:min(len(blind), maxListed)] {
		item.Topic, item.State = topic, status.Blind
		items = append(items, item)
	}
	return items
}

func allow(host string) string {
	return fmt.Sprintf("add to the GatePolicy's spec: network: {allow: [%q]}", host)
}

func catalogs(all facts.Fact[[]olmv0.SurveyedCatalog]) []status.Item {
	const topic = "Catalogs"
	if all.State != facts.Present {
		return []status.Item{{Topic: topic, State: status.Blind, Summary: "cannot be listed: " + all.Why, Fix: reinstall}}
	}
	var blind []status.Item
	for _, c := range all.Value {
		item := status.Item{Summary: fmt.Sprintf("%s: %s", c.Key(), c.Packages.Why)}
		switch {
		case c.Packages.State == facts.Present:
			continue
		case c.Hosted:
			item.Fix = "none; its packages and channels are checked through PackageManifests"
		case c.Refused:
			item.Fix = allow(facts.CatalogAddress(c.Source))
		case c.Health.State == cataloghealth.Starting:
			item.Summary, item.Fix = fmt.Sprintf("%s %s", c.Key(), c.Health.Reason), cmp.Or(c.Health.Fix, "wait until it is READY")
		case c.Health.State == cataloghealth.Unhealthy:
			item.Summary, item.Fix = fmt.Sprintf("%s %s", c.Key(), c.Health.Reason), cmp.Or(c.Health.Fix, "repair that CatalogSource")
		default:
			item.Fix = "check its server, and that NetworkPolicies let the gate reach " + facts.CatalogAddress(c.Source)
		}
		blind = append(blind, item)
	}
	return counted(topic, "%d of %d can be read", len(all.Value), blind)
}

// registries has an item for each host that some catalog's sample did not reach. A 404 is an answer.
func registries(all []olmv0.SurveyedCatalog) []status.Item {
	var blind []status.Item
	asked, listed := sets.New[string](), sets.New[string]()
	for _, c := range all {
		for _, image := range c.Samples {
			written, _, _ := strings.Cut(image.Reference, "/")
			host := cmp.Or(image.Registry, written)
			asked.Insert(host)
			if fix := registryFix(image, host); fix != "" && !listed.Has(host) {
				listed.Insert(host)
				blind = append(blind, status.Item{Summary: fmt.Sprintf("%s, for catalog %s: %s", host, c.Key(), cmp.Or(image.Reason, string(image.Status))), Fix: fix})
			}
		}
	}
	if len(asked) == 0 {
		return nil
	}
	return counted("Registries", "%d of the %d that hold bundles answer", len(asked), blind)
}

func registryFix(image facts.Image, host string) string {
	switch {
	case image.Obstacle == facts.GuardObstacle:
		return allow(host)
	case image.Obstacle == facts.TLSObstacle:
		return "add its CA to the GatePolicy's spec.images.certificateAuthorities"
	case image.Obstacle == facts.RateLimitObstacle:
		return "try again later"
	case image.Status == facts.ImageUnauthorized && len(image.Access.Forbidden) > 0:
		return "install the pull-secrets component, so that the gate may read " + text.List(image.Access.Forbidden, 3)
	case image.Status == facts.ImageUnauthorized:
		return "name a login in the CatalogSource's spec.secrets, or install the node-probe component if only nodes have one"
	case image.Status == facts.ImageUnreachable || image.Status == facts.ImageUnchecked:
		return "let the gate's pods reach it, or list the nodes' mirror in the GatePolicy's spec.images.mirrors"
	}
	return ""
}
