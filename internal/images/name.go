package images

import (
	"errors"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
)

// name is an image reference as a runtime understands it.
type name struct {
	// candidates has one entry, or one a search registry for a short name. Each has a tag or a digest, never both.
	candidates []reference.Named
	// repository is what the kubelet looks credentials up by.
	repository string
	short      bool
	// defaultPolicy is the pull policy of a container that sets none.
	defaultPolicy corev1.PullPolicy
}

func parseName(written string, search []string) (name, error) {
	const longest = 1024
	switch {
	case written == "":
		return name{}, errors.New("it is empty")
	case len(written) > longest:
		return name{}, reference.ErrNameTooLong
	}
	parsed, err := reference.ParseNormalizedNamed(written)
	if err != nil {
		// The library's message may repeat the reference.
		if strings.Contains(err.Error(), "must be lowercase") {
			err = reference.ErrNameContainsUppercase
		}
		return name{}, err
	}
	n := name{repository: parsed.Name(), defaultPolicy: corev1.PullIfNotPresent}
	if tagged, ok := reference.TagNameOnly(parsed).(reference.Tagged); ok && tagged.Tag() == "latest" {
		n.defaultPolicy = corev1.PullAlways
	}
	first, _, nested := strings.Cut(written, "/")
	n.short = !nested || (first != reference.Domain(parsed) && first != "index.docker.io")

	full := []string{written}
	if n.short {
		full = full[:0]
		for _, host := range search {
			full = append(full, host+"/"+written)
		}
	}
	for _, candidate := range full {
		// This drops the tag beside a digest, and adds "latest" to a bare name.
		ref, err := reference.ParseDockerRef(candidate)
		if err != nil {
			return name{}, err
		}
		n.candidates = append(n.candidates, ref)
	}
	return n, nil
}

// SameRegistry reports whether two references name the same host.
func SameRegistry(a, b string) bool {
	first, err := reference.ParseNormalizedNamed(a)
	second, otherErr := reference.ParseNormalizedNamed(b)
	return err == nil && otherErr == nil && reference.Domain(first) == reference.Domain(second)
}

// identity is the same for two spellings of one image.
func identity(written string) string {
	if n, err := parseName(written, []string{"docker.io"}); err == nil {
		return n.candidates[0].String()
	}
	return written
}
