package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// faultOf words what is wrong with one image.
func faultOf(s *facts.Install, image *facts.Image) imageFault {
	var f imageFault
	policy := &s.ImagePolicy
	switch image.Status {
	case facts.ImageMissing:
		f = missingImage(image, policy)
	case facts.ImagePlatformMissing:
		f = missingPlatform(s, image)
	case facts.ImageUnauthorized:
		f = refusedImage(s, image)
	case facts.ImageUnreachable:
		f = unreachableRegistry(image)
	case facts.ImageUnsigned:
		f = imageFault{
			code: ImageUnsigned, class: Broken, problem: "in " + image.Registry + " with " + image.Reason,
			fix: "mirror it with its signatures: oc-mirror --v2 --remove-signatures=false",
		}
		if len(image.Tried) > 0 && image.Tried[len(image.Tried)-1].Endpoint == image.Reference {
			f.fix = "sign it, or narrow that policy's scopes"
		}
	case facts.ImageBlocked:
		f = imageFault{code: ImageBlocked, class: Broken, problem: "blocked: " + image.Reason, fix: "allow the registry or pick another bundle"}
	case facts.ImageInvalid:
		f = imageFault{code: ImageInvalid, class: Broken, problem: "not valid: " + image.Reason, fix: "correct the reference or pick another bundle"}
	default:
		// One cause, such as the deadline, is one message whichever registries it touches.
		return imageFault{code: CheckIncomplete, class: Unverified, problem: "unchecked: " + image.Reason, fix: tryAgain}
	}
	if image.ByNode {
		f = nodeFault(s, image, f)
	}
	f.registry, f.class = image.Registry, imageClass(f.class, image, policy)
	if image.DigestMirrorOnly && image.Status != facts.ImagePlatformMissing && image.Status != facts.ImageUnsigned {
		f.fix = "the mirrors cover only digests and this is a tag, so add an ImageTagMirrorSet or a mirror rule for tags"
	}
	switch {
	case image.Unpacked:
		f.problem += ", but OLM has unpacked it already"
	case image.OnNode:
		f.problem += ", but a node already holds a copy"
	case image.Doubt != "" && !strings.Contains(f.problem, image.Doubt):
		f.problem += ", but " + image.Doubt
	}
	return f
}

// nodeFault words a kubelet's failure. Only a missing image is final: a secret may still be linked, and a registry may come back.
func nodeFault(s *facts.Install, image *facts.Image, own imageFault) imageFault {
	f := imageFault{code: own.code, class: Waiting}
	switch image.Status {
	case facts.ImageMissing:
		f.class, f.problem, f.fix = Broken, "not found, as a node has confirmed", "mirror it or pick another bundle"
	case facts.ImageUnauthorized:
		f.problem, f.fix = "refused to a node too", "check that the repository exists, and link a pull secret "+secretHolder(s, image)
	case facts.ImagePlatformMissing:
		if len(image.Platforms.Lacking) > 0 {
			return own
		}
		f.problem, f.fix = "not built for the node that was asked", own.fix
	case facts.ImageUnsigned:
		f.problem, f.fix = "refused by a node over its signature", own.fix
	default:
		f.problem, f.fix = "beyond a node's reach too", "check the nodes' mirrors, CAs and network"
	}
	if image.LackedBy != "" && image.Status != facts.ImageMissing {
		f.problem, f.fix = fmt.Sprintf("not in the mirror %s, and a node could not pull it", image.LackedBy), "mirror it"
	}
	return f
}

func missingImage(image *facts.Image, policy *v1alpha1.Images) imageFault {
	f := imageFault{
		code: ImageNotFound, class: Broken, problem: "not in the registry",
		fix: "mirror it or pick another bundle, or list the nodes' mirror in the GatePolicy",
		note: "A 404 counts as proof, although a mirror that the gate was not told of could hold the image. " +
			"Some registries also answer so without the right login, and a cache does while its upstream fails: list those in notFoundIsUnverifiedFrom.",
	}
	if hosts := triedHosts(image); len(hosts) > 1 || (len(hosts) == 1 && !strings.HasPrefix(image.Reference, hosts[0]+"/")) {
		f.problem = "not in " + strings.Join(hosts, " or ")
	}
	if policy.NotFoundIsUnverified {
		f.class, f.note = Unverified, "The GatePolicy says that nodes may have other mirrors."
	}
	return f
}

func triedHosts(image *facts.Image) (hosts []string) {
	for _, attempt := range image.Tried {
		if host, _, _ := strings.Cut(attempt.Endpoint, "/"); !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// alsoTried names the endpoints other than the one that decided.
func alsoTried(image *facts.Image) string {
	others := slices.DeleteFunc(triedHosts(image), func(host string) bool { return host == image.Registry })
	if len(others) == 0 {
		return ""
	}
	return "; also tried " + text.List(others, 3)
}

func missingPlatform(s *facts.Install, image *facts.Image) imageFault {
	p := &image.Platforms
	nodes := "the nodes' platform"
	if p.Partly {
		nodes = "the platform of some nodes"
	}
	f := imageFault{
		code: ImagePlatformMissing, class: Broken,
		problem: fmt.Sprintf("not built for %s, %s", text.List(p.Lacking, 3), nodes),
		fix:     "pick another bundle, or steer the pod to other nodes with " + s.Subject.Installer.ConfigField + ".nodeSelector",
	}
	if len(p.Offered) > 0 {
		f.problem += " (only " + text.List(p.Offered, 4) + ")"
	}
	if p.Single {
		f.class, f.note = Advisory, "Nodes pull it all the same. It will crash, unless it is only mislabelled."
	}
	if image.Role == facts.BundleImage {
		f.fix = "pick another bundle, since no node can unpack this one"
	}
	if p.Sparse {
		f.problem = fmt.Sprintf("incomplete in %s, which lacks the manifest for %s, %s", image.Registry, text.List(p.Lacking, 3), nodes)
		f.fix = "mirror it again with that platform"
		if s.ImagePolicy.NotFoundIsUnverified {
			f.class = Unverified
		}
	}
	return f
}

func unreachableRegistry(image *facts.Image) imageFault {
	f := imageFault{
		code: RegistryUnreachable, class: Unverified,
		problem: fmt.Sprintf("unverified, as %s gave no answer (%s%s)", image.Registry, image.Reason, alsoTried(image)),
		fix:     "check that nodes can reach it, or list their mirror in the GatePolicy",
	}
	switch image.Obstacle {
	case facts.GuardObstacle:
		f.problem = "unverified, as " + image.Reason + alsoTried(image)
		f.fix = "allow it in the GatePolicy's spec.network.allow"
	case facts.TLSObstacle:
		f.fix = "add its CA to the GatePolicy, or list it there as insecure"
	case facts.RateLimitObstacle:
		f.fix = "try again later"
	}
	if image.LackedBy != "" {
		f.problem = fmt.Sprintf("not in the mirror %s, and %s is out of reach (%s)", image.LackedBy, image.Registry, image.Reason)
		f.fix, f.note = "mirror it", "If nodes cannot reach the source either, a rule with neverContactSource in the GatePolicy makes this Broken."
	}
	return f
}

func refusedImage(s *facts.Install, image *facts.Image) imageFault {
	access := &image.Access
	f := imageFault{
		code: ImageUnauthorized, class: Unverified,
		problem: fmt.Sprintf("refused by %s (%s%s)", image.Registry, image.Reason, alsoTried(image)),
		fix:     "link a pull secret " + secretHolder(s, image),
		note:    "Many registries answer so for a repository that does not exist.",
	}
	if s.ImagePolicy.NodesHoldNoCredentials {
		f.class = Waiting
	} else {
		f.note += " Nodes may hold credentials that the gate cannot see."
	}
	if len(access.Refused) > 0 {
		f.problem += " with secret " + text.List(access.Refused, 2)
		f.fix = "check the secret, and that the repository exists"
	}
	if image.RefusedByMirror {
		f.fix = "check that it has been mirrored, and the login"
	}
	switch {
	case access.Malformed != "":
		f.problem = fmt.Sprintf("not pullable, as secret %s is malformed, which fails every pull of the pod", access.Malformed)
		f.fix, f.note = "repair that secret", ""
	case len(access.Forbidden) > 0:
		namespace, _, _ := strings.Cut(access.Forbidden[0], "/")
		f.fix = fmt.Sprintf("grant the gate get on secrets in %s to check it", namespace)
	case access.Rewritten:
		f.problem += fmt.Sprintf(", as OLM drops the pull secrets of service account %s when it installs", access.Account)
		f.fix = "link the secret again once the CSV exists"
	case access.CatalogSecret != "":
		f.problem = fmt.Sprintf("private: the catalog's secret %s opens it, but OLM does not give that to operator pods", access.CatalogSecret)
		f.fix = "link a copy " + secretHolder(s, image)
	case len(access.Absent) > 0:
		f.fix = "create secret " + text.List(access.Absent, 2)
	}
	return f
}

// secretHolder says where a secret for the image belongs.
func secretHolder(s *facts.Install, image *facts.Image) string {
	switch {
	case image.Role == facts.BundleImage:
		return "in " + s.Subject.Installer.BundleSecrets
	case image.Role == facts.OperandImage:
		return "to the pods that will run it"
	case image.Access.Account != "":
		return "to service account " + image.Access.Account
	}
	return "under a name in the pod's imagePullSecrets"
}
