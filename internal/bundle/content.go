package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-registry/pkg/lib/encoding"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	exact "k8s.io/apimachinery/pkg/util/json"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// Two bytes of a CSV can decode to a Deployment of a kilobyte.
const maxCSVObjects = 25_000

// Parse reads a bundle's manifests, a file each. Like OLM, it skips a file that is not a Kubernetes object.
func Parse(files [][]byte) (*facts.Content, error) {
	if len(files) > maxManifests {
		return nil, overLimit("its number of manifests", maxManifests, "")
	}
	content := &facts.Content{Schemas: map[facts.SchemaKey]facts.Schema{}, ConfigMapKeys: map[string][]string{}}
	total := 0
	for _, data := range files {
		total += len(data)
		if total > maxKeptBytes {
			return nil, overLimit("the size of its manifests", maxKeptBytes>>20, " MiB")
		}
		document, err := firstDocument(data)
		if errors.Is(err, ErrLimit) {
			return nil, err
		}
		var head struct {
			metav1.TypeMeta `json:",inline"`
			Metadata        struct {
				Name         string `json:"name"`
				GenerateName string `json:"generateName"`
			} `json:"metadata"`
		}
		skipped := err != nil || exact.Unmarshal(document, &head) != nil || head.Kind == ""
		content.Irregular = content.Irregular || skipped || strings.HasSuffix(head.Kind, "List") || hasMoreDocuments(data)
		if skipped {
			continue
		}
		object := facts.Object{GroupVersionKind: head.GroupVersionKind(), Name: cmp.Or(head.Metadata.Name, head.Metadata.GenerateName)}
		content.Objects = append(content.Objects, object)
		if object.Kind == operators.ClusterServiceVersionKind && bytes.Count(document, []byte("{")) > maxCSVObjects {
			return nil, overLimit("the number of objects in its CSV", maxCSVObjects, "")
		}
		if err := keep(content, object, document); err != nil {
			return nil, fmt.Errorf("its %s %q is malformed: %s", object.Kind, text.Truncate(object.Name, longestPath), describe(err))
		}
	}
	var err error
	content.PackedBytes, err = packedBytes(files, total)
	return content, err
}

// packedBytes encodes the files as opm does, unless they are too small to come near any installer's limit whatever they hold.
func packedBytes(files [][]byte, total int) (packed int, err error) {
	const gzipFrame = 64
	if (total+gzipFrame*len(files))*4/3 < facts.ReleaseLimit {
		return 0, nil
	}
	for _, data := range files {
		encoded, err := encoding.GzipBase64Encode(data)
		if err != nil {
			return 0, err
		}
		packed += len(encoded)
	}
	return packed, nil
}

// describe names the field at fault without quoting its value.
func describe(err error) string {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return "field " + text.Truncate(mismatch.Field, longestPath) + " has the wrong type"
	}
	return "a field has an invalid value"
}

// Bytes estimates the memory that the content holds.
func Bytes(content *facts.Content) int {
	encoded, err := json.Marshal(content)
	if err != nil {
		return maxKeptBytes
	}
	size := 3 * len(encoded)
	for _, schema := range content.Schemas {
		size += len(schema)
	}
	return size
}
