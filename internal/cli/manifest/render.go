package manifest

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/confine"
	"github.com/subgate/subgate/internal/cli/remote"
)

// RenderJob is the worker's part of Render.
var RenderJob = child.Job[renderRequest, renderReply]{Name: "render", Do: func(request renderRequest) renderReply {
	l := newLoader(request.Input)
	l.downloads, l.capabilities = request.Downloads, request.Capabilities
	l.read(request.Input)
	return renderReply{l.set, l.problems, l.wanted}
}}

type renderRequest struct {
	Input        Input
	Downloads    remote.Downloads
	Capabilities Capabilities
}

type renderReply struct {
	Set      Set
	Problems Problems
	// Wanted are the downloads that it lacked. The rest of the reply then means nothing.
	Wanted []remote.Source
}

// Renderer reads what may never end, in a worker that has no network. It fetches on the worker's behalf.
type Renderer struct {
	Worker       child.Worker
	Fetcher      remote.Fetcher
	Capabilities Capabilities
}

// Close ends its processes.
func (r *Renderer) Close() {
	r.Worker.Close()
	r.Fetcher.Close()
}

// Render is Load for all but Paths, within the worker's limits.
func (r *Renderer) Render(ctx context.Context, in Input) (*Set, error) {
	l := newLoader(in)
	for {
		reply, err := RenderJob.Call(ctx, &r.Worker, renderRequest{in, r.Fetcher.Downloads, r.Capabilities})
		if err != nil {
			l.set.Files = in.Named()
			l.failToRead(in.place(), err)
			return l.result()
		}
		if len(reply.Wanted) == 0 {
			l.set, l.problems = reply.Set, reply.Problems
			return l.result()
		}
		for _, source := range reply.Wanted {
			// The worker reports a failure, with the file that wanted it.
			_, _ = r.Fetcher.Fetch(ctx, source)
		}
	}
}

var errNotYet = errors.New("it has not been fetched yet")

// download returns the folder of a source, or asks the Renderer for it.
func (l *loader) download(source remote.Source) (dir string, err error) {
	download, known := l.downloads[source]
	if !known {
		l.wanted = append(l.wanted, source)
		return "", errNotYet
	}
	return download.Result()
}

func (l *loader) rootOf(path string) confine.Root { return l.downloads.RootOf(path, l.root) }

// Named returns the files that an input starts from.
func (in Input) Named() []string {
	files := slices.Clone(in.Found)
	for _, build := range in.Builds {
		files = append(files, KustomizationIn(in.Root, build.Dir))
	}
	for _, chart := range in.Charts {
		files = append(files, filepath.Join(chart.Dir, "Chart.yaml"))
	}
	for _, source := range in.Sources {
		source.Root = in.Root
		files = append(files, source.Named()...)
	}
	return files
}

// place is what to blame for a fault of the whole input.
func (in Input) place() string {
	switch {
	case len(in.Builds) > 0:
		return in.Builds[0].Dir
	case len(in.Charts) > 0:
		return in.Charts[0].Dir
	case len(in.Generators) > 0:
		return in.Generators[0].File
	case len(in.Sources) > 0:
		return in.Sources[0].place()
	case len(in.Found) > 0:
		return filepath.Dir(in.Found[0])
	}
	return ""
}

// sentObject is an Object on its way from the worker. Body is the Kubernetes object as JSON.
type sentObject struct {
	Fields    objectFields
	Kind      string
	Body      []byte
	SpecLines map[string]int
	SetAt     map[string]Location
}

// objectFields is Object without its gob methods.
type objectFields Object

// GobEncode implements gob.GobEncoder.
func (o Object) GobEncode() ([]byte, error) {
	body, err := json.Marshal(o.Object)
	if err != nil {
		return nil, err
	}
	sent := sentObject{objectFields(o), o.GetObjectKind().GroupVersionKind().Kind, body, o.specLines, o.setAt}
	sent.Fields.Object = nil
	var encoded bytes.Buffer
	err = gob.NewEncoder(&encoded).Encode(sent)
	return encoded.Bytes(), err
}

// GobDecode implements gob.GobDecoder.
func (o *Object) GobDecode(encoded []byte) error {
	var sent sentObject
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&sent); err != nil {
		return err
	}
	*o = Object(sent.Fields)
	o.Object, o.specLines, o.setAt = kinds[sent.Kind].prototype.DeepCopyObject().(client.Object), sent.SpecLines, sent.SetAt
	return json.Unmarshal(sent.Body, o.Object)
}
