package manifest

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/child"
)

// RenderJob is the worker's part of Render.
var RenderJob = child.Job[renderRequest, renderReply]{Name: "render", Do: func(request renderRequest) renderReply {
	l := newLoader(request.Input)
	l.read(request.Input)
	for _, chart := range request.Charts {
		l.chart(chart)
	}
	return renderReply{l.set, l.problems}
}}

type renderRequest struct {
	Input  Input
	Charts []renderedChart
}

type renderReply struct {
	Set      Set
	Problems Problems
}

// Render is Load for all but Paths, in other processes and within the worker's limits. It also renders the charts.
func Render(ctx context.Context, worker *child.Worker, in Input) (*Set, error) {
	l, request := newLoader(in), renderRequest{Input: in}
	for _, chart := range in.Charts {
		l.set.Files = append(append(l.set.Files, filepath.Join(chart.Dir, "Chart.yaml")), chart.ValueFiles...)
		if output, err := chart.render(ctx, in.Root, in.Namespace, worker.Limit); err != nil {
			l.failToRead(chart.Dir, err)
		} else {
			request.Charts = append(request.Charts, renderedChart{chart.Dir, output})
		}
	}
	reply, err := RenderJob.Call(ctx, worker, request)
	if err != nil {
		l.failToRead(in.place(), err)
	}
	reply.Set.Files, reply.Set.Refused = append(reply.Set.Files, l.set.Files...), reply.Set.Refused || l.set.Refused
	l.set, l.problems = reply.Set, append(reply.Problems, l.problems...)
	return l.result()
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
