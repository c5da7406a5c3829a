package child

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"time"
)

// WorkerFlag is the only argument of a copy of this program that is to call Serve.
const WorkerFlag = "--render-worker"

const maxReply = 64 << 20

// Worker is a copy of this program that does one Job at a time. It starts when first needed, and again after it was stopped.
// It has no environment but Env, so no PATH on which kustomize could find git. The caller must close it.
type Worker struct {
	// Limit is the processor time for one Job.
	Limit time.Duration
	Env   []string
	// Received counts the bytes of all replies.
	Received int

	process  *running
	requests *gob.Encoder
	replies  *gob.Decoder
}

// message is a request or a reply. Only a request has a Job, and only a reply a Failure.
type message struct {
	Job     string
	Body    []byte
	Failure string
}

// Job is a function that runs in a Worker. Its argument and result travel as gobs, which keep file names that are not UTF-8.
type Job[Request, Reply any] struct {
	Name string
	Do   func(Request) Reply
}

// Call has the worker do the job. It fails with ErrStopped, or with the context's error.
func (j Job[Request, Reply]) Call(ctx context.Context, w *Worker, request Request) (reply Reply, err error) {
	body, err := encode(request)
	if err == nil {
		body, err = w.exchange(ctx, message{Job: j.Name, Body: body})
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(body)).Decode(&reply)
	}
	if err != nil && !errors.Is(err, ErrStopped) {
		err = fmt.Errorf("%w: %w", ErrStopped, err)
	}
	return reply, err
}

func (j Job[Request, Reply]) name() string { return j.Name }

func (j Job[Request, Reply]) serve(body []byte) ([]byte, error) {
	var request Request
	if err := gob.NewDecoder(bytes.NewReader(body)).Decode(&request); err != nil {
		return nil, err
	}
	return encode(j.Do(request))
}

func encode(value any) ([]byte, error) {
	var body bytes.Buffer
	err := gob.NewEncoder(&body).Encode(value)
	return body.Bytes(), err
}

func (w *Worker) exchange(ctx context.Context, request message) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if w.process == nil {
		if err := w.start(); err != nil {
			return nil, err
		}
	}
	var reply message
	p := w.process
	err := p.supervise(ctx, w.Limit, func() error {
		if w.requests.Encode(request) != nil || w.replies.Decode(&reply) != nil {
			return errHungUp
		}
		return nil
	})
	if err != nil {
		w.process = nil
	}
	switch {
	case errors.Is(err, errHungUp):
		return nil, p.crashed()
	case err != nil:
		return nil, err
	case reply.Failure != "":
		return nil, errors.New(reply.Failure)
	}
	w.Received += len(reply.Body)
	return reply.Body, nil
}

var errHungUp = errors.New("the worker hung up")

func (w *Worker) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, WorkerFlag)
	cmd.Env = w.Env
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	p, err := start(cmd)
	if err != nil {
		return err
	}
	w.process, w.requests, w.replies = p, gob.NewEncoder(stdin), gob.NewDecoder(p.stdout)
	return nil
}

// Close ends the process, if there is one.
func (w *Worker) Close() {
	if w.process != nil {
		w.process.stop()
		w.process = nil
	}
}

// AnyJob is a Job of any types.
type AnyJob interface {
	name() string
	serve(body []byte) ([]byte, error)
}

// Serve is the worker's side. It returns as soon as its input ends, even in the middle of a job, as the parent is then gone.
func Serve(in io.Reader, out io.Writer, jobs ...AnyJob) {
	// kustomize fetches any path that is a URL, and has no option against it.
	http.DefaultTransport = noNetwork{}
	// What a library prints must not land among the replies.
	os.Stdout = os.Stderr
	requests, replies := gob.NewDecoder(in), gob.NewEncoder(out)
	for {
		var request message
		if requests.Decode(&request) != nil {
			return
		}
		// The next request comes only after this one's reply.
		go func() { _ = replies.Encode(answer(request, jobs)) }()
	}
}

func answer(request message, jobs []AnyJob) message {
	for _, job := range jobs {
		if job.name() != request.Job {
			continue
		}
		switch body, err := job.serve(request.Body); {
		case err != nil:
			return message{Failure: err.Error()}
		case len(body) > maxReply:
			return message{Failure: fmt.Sprintf("over the limit of %d MiB of output", maxReply>>20)}
		default:
			return message{Body: body}
		}
	}
	return message{Failure: "no such job: " + request.Job}
}

// ErrRemote is what a library gets for an HTTP request of its own.
var ErrRemote = errors.New("a URL is not fetched in this place, or without HTTPS")

type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) { return nil, ErrRemote }
