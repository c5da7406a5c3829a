package resolver

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/projection"
)

type key [sha256.Size]byte

// keys identify all that a resolution reads. A solution does not depend on what the namespace and its
// Subscriptions are called, so it is shared under the anonymous key. A refusal names them.
type keys struct{ anonymous, named key }

func (ns *namespace) keys() keys {
	w := make(keyWriter, 0, 512)
	w.flag(ns.failForward)

	w.count(len(ns.catalogs))
	for _, c := range ns.catalogs {
		digest := c.Index.Digest()
		w = append(w, digest[:]...)
		w.text(strconv.Itoa(c.Priority))
		w.flag(c.Index.Key().Namespace == ns.name)
	}
	w.count(len(ns.subs))
	for _, sub := range ns.subs {
		spec := sub.Spec
		w.text(spec.Package, spec.Channel, spec.StartingCSV, spec.CatalogSource, spec.CatalogSourceNamespace, sub.Status.InstalledCSV)
	}
	w.count(len(ns.csvs))
	for _, csv := range ns.csvs {
		w.csv(csv, ns.failForward)
	}

	var k keys
	k.anonymous = sha256.Sum256(w)
	w = append(w[:0], k.anonymous[:]...)
	w.text(ns.name)
	for _, sub := range ns.subs {
		w.text(sub.Name)
	}
	k.named = sha256.Sum256(w)
	return k
}

// keyWriter puts a length before every part, so that no two inputs run together into the same bytes.
type keyWriter []byte

func (w *keyWriter) count(n int) { *w = binary.AppendVarint(*w, int64(n)) }

func (w *keyWriter) flag(set bool) { w.text(strconv.FormatBool(set)) }

func (w *keyWriter) text(parts ...string) {
	for _, part := range parts {
		w.count(len(part))
		*w = append(*w, part...)
	}
}

func (w *keyWriter) csv(csv *operators.ClusterServiceVersion, failForward bool) {
	properties, annotated := csv.Annotations[projection.PropertiesAnnotationKey]
	w.flag(annotated)
	w.text(csv.Name, csv.Spec.Version.String(), csv.Spec.Replaces, properties)
	if failForward {
		w.text(string(csv.Status.Phase))
	}
	for _, crds := range [][]operators.CRDDescription{csv.Spec.CustomResourceDefinitions.Owned, csv.Spec.CustomResourceDefinitions.Required} {
		w.count(len(crds))
		for i := range crds {
			w.text(crds[i].Name, crds[i].Version, crds[i].Kind)
		}
	}
	for _, apis := range [][]operators.APIServiceDescription{csv.Spec.APIServiceDefinitions.Owned, csv.Spec.APIServiceDefinitions.Required} {
		w.count(len(apis))
		for i := range apis {
			w.text(apis[i].Group, apis[i].Version, apis[i].Kind)
		}
	}
}

// key identifies a part of a namespace.
func (p *problem) key() key {
	part := *p.ns
	part.subs = nil
	for _, m := range p.subs {
		part.subs = append(part.subs, m.sub)
	}
	named := part.keys().named
	w := keyWriter(named[:])
	for _, e := range p.installed {
		w.text(e.Name)
		w.flag(e.SourceInfo.Subscription != nil)
	}
	return sha256.Sum256(w)
}
