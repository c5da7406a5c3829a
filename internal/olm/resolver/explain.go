package resolver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/solver"
	"github.com/operator-framework/operator-registry/pkg/registry"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// maxText bounds each piece of OLM's or a catalog's wording that an answer keeps.
const maxText = 2000

// resolve gives the answer for a namespace. It may panic with an abort.
func resolve(ctx context.Context, ns *namespace, b *budget) (facts.Resolution, error) {
	installed, err := ns.installedEntries()
	p := newVisibleCatalogs(ctx, ns, b).problem(ns.subs, installed)
	judged := p.subs[len(p.subs)-1]

	var refusal *facts.Refusal
	switch {
	case err != nil && strings.Contains(err.Error(), "instead of Replacing"):
		return facts.Resolution{}, errors.New("an upgrade in this namespace is between two states")
	case err != nil:
		_, cause, _ := strings.Cut(err.Error(), "@existing: ")
		refusal = &facts.Refusal{AlreadyStuck: true, Reason: "OLM cannot read an installed CSV: " + text.Truncate(cause, maxText)}
	default:
		solution, solveErr := p.solve()
		err = solveErr
		if err == nil {
			return facts.Resolution{Picks: p.picks(solution, judged)}, nil
		}
		if isInternal(err) {
			return facts.Resolution{}, errors.New("OLM's solver failed with an internal error")
		}
		refusal = p.explain(judged, err)
	}
	refusal.Raw = text.Truncate(err.Error(), maxText)
	return facts.Resolution{Refusal: refusal}, nil
}

func isUnsatisfiable(err error) bool {
	return errors.As(err, &solver.NotSatisfiable{}) || errors.As(err, new(unsatisfiable))
}

var internalError = regexp.MustCompile(`^(unexpected internal error|\d+ errors encountered: )`)

func isInternal(err error) bool {
	return errors.Is(err, solver.ErrIncomplete) || internalError.MatchString(err.Error())
}

// explain finds the one cause of OLM's refusal. It does not read the solver's clauses, which differ from run to
// run when there is more than one proof.
func (p *problem) explain(judged *member, err error) *facts.Refusal {
	if own := p.typo(judged); own != nil {
		return own
	}
	if o := p.hopeless(judged); o != nil {
		return o.refusal()
	}
	if own := p.malformed(judged); own != nil {
		return own
	}
	rest := p.without(judged)
	if _, restErr := rest.solve(); restErr != nil {
		return rest.explainStuck(restErr)
	}
	if !isUnsatisfiable(err) {
		return &facts.Refusal{Reason: reason(err)}
	}

	w := p.newWalk()
	w.run(append(leastFreeFirst(rest.members()), judged))
	for _, o := range w.obstacles {
		if o.owner == judged || (o.holder != nil && o.holder.owner == judged) {
			return o.refusal()
		}
	}
	return &facts.Refusal{Reason: reason(err)}
}

// explainStuck describes the fault of a namespace that does not resolve even without the judged Subscription.
func (p *problem) explainStuck(err error) *facts.Refusal {
	blame := func(m *member, refusal *facts.Refusal) *facts.Refusal {
		refusal.AlreadyStuck, refusal.Culprit = true, m.sub
		return refusal
	}
	for _, m := range p.subs {
		if refusal := p.typo(m); refusal != nil {
			// Suggestions are for whoever judges that Subscription, and would make the answer too large to remember.
			refusal.Existing = nil
			return blame(m, refusal)
		}
	}
	members := p.members()
	for _, m := range members {
		if o := p.hopeless(m); o != nil {
			return blame(m, o.refusal())
		}
	}
	if isUnsatisfiable(err) {
		w := p.newWalk()
		w.run(leastFreeFirst(members))
		if len(w.obstacles) > 0 {
			return blame(w.obstacles[0].owner, w.obstacles[0].refusal())
		}
	} else {
		for _, m := range members {
			if refusal := p.malformed(m); refusal != nil {
				return blame(m, refusal)
			}
		}
	}
	return &facts.Refusal{AlreadyStuck: true, Reason: reason(err)}
}

// hopeless returns the obstacle of a member whose every candidate is ruled out, whatever its neighbours do.
func (p *problem) hopeless(m *member) *obstacle {
	w := p.newWalk()
	w.choose(m.candidates, placement{owner: m}, obstacle{owner: m})
	if len(w.obstacles) == 0 || len(m.candidates) == 0 {
		return nil
	}
	return w.obstacles[0]
}

// malformed returns the refusal for a member that leads OLM to a channel or a constraint that it cannot use.
func (p *problem) malformed(m *member) *facts.Refusal {
	alone := p.only(m)
	if _, regular := alone.scope(); regular {
		return nil
	}
	if _, err := alone.solve(); err != nil && !isUnsatisfiable(err) {
		return &facts.Refusal{Reason: reason(err)}
	}
	return nil
}

// leastFreeFirst puts what is installed or pinned before what could still give way.
func leastFreeFirst(members []*member) []*member {
	slices.SortStableFunc(members, func(a, b *member) int {
		return cmp.Or(trueFirst(a.sub == nil, b.sub == nil), trueFirst(a.current != nil, b.current != nil), cmp.Compare(len(a.candidates), len(b.candidates)))
	})
	return members
}

func (o *obstacle) refusal() *facts.Refusal {
	r := &facts.Refusal{}
	if o.requirement != nil {
		r.Cause, r.Bundle, r.Requirement = facts.UnmetDependency, o.dependent.Name, text.Truncate(o.requirement.text, maxText)
	}
	switch {
	case o.candidate == nil && o.requirement == nil:
		r.Reason = "no bundle matches the Subscription"
	case o.candidate == nil:
	case o.holder == nil:
		r.Reason = fmt.Sprintf("bundle %s has the property olm.deprecated, which forbids installing it", o.candidate.Name)
	case !o.holder.isDependency && o.holder.owner.sub == nil:
		r = &facts.Refusal{Cause: facts.Leftover, Bundle: o.candidate.Name, Other: o.holder.entry.Name}
		if o.capability.Type == registry.GVKType {
			r.API = apiName(o.capability)
		}
	case o.capability.Type == registry.GVKType:
		r = &facts.Refusal{Cause: facts.SharedAPI, Bundle: o.candidate.Name, API: apiName(o.capability), Other: o.holder.entry.Name}
	case o.requirement == nil:
		r = &facts.Refusal{Cause: facts.Duplicate, Bundle: o.candidate.Name, Other: o.holder.owner.sub.Name}
	case o.holder.isDependency:
		r.Other = o.holder.entry.Name
		r.Reason = fmt.Sprintf("another requirement needs %s, and a namespace can hold only one bundle of a package", r.Other)
	default:
		r.Other = o.holder.entry.Name
		r.Reason = fmt.Sprintf("Subscription %q holds that package at %s", o.holder.owner.sub.Name, r.Other)
	}
	return r
}

var (
	manyHeads = regexp.MustCompile(`(?s)but (\d+) replacement chains were found in (channel ".*" of package ".*"): (.*)`)
	noHead    = regexp.MustCompile(`(?s)^no channel heads .* found in (channel ".*" of package ".*")`)
)

// reason words an error of OLM's that has no cause of its own.
func reason(err error) string {
	if isUnsatisfiable(err) {
		return "no set of bundles meets the requirements of every Subscription and CSV in the namespace at once"
	}
	message := err.Error()
	var many utilerrors.Aggregate
	if errors.As(err, &many) {
		var messages []string
		for _, each := range utilerrors.Flatten(many).Errors() {
			messages = append(messages, each.Error())
		}
		message = slices.Min(messages)
	}
	if match := manyHeads.FindStringSubmatch(message); match != nil {
		heads := strings.Split(match[3], ", ")
		for i := range heads {
			heads[i], _, _ = strings.Cut(heads[i], "...")
		}
		slices.Sort(heads)
		message = fmt.Sprintf("%s has %s heads: %s", match[2], match[1], text.List(heads, 5))
	} else if match := noHead.FindStringSubmatch(message); match != nil {
		message = match[1] + " has no head, because its entries replace each other in a circle"
	}
	return text.Truncate(message, maxText)
}
