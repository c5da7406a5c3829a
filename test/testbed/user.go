package testbed

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// User is a client that the API server knows by a given name, and that may do anything.
type User struct {
	Config *rest.Config
	Client client.Client

	audit *auditLog
}

// Response is all that came of one write to a Subscription.
type Response struct {
	Err      error
	Warnings []string
	// Audit holds the annotations of the API server's audit event.
	Audit map[string]string
}

// As impersonates a user.
func (c *Cluster) As(name string) (*User, error) {
	config := rest.CopyConfig(c.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: name, Groups: []string{"system:masters"}}
	config.WarningHandlerWithContext = recordWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return tagRequests{next} })
	impersonating, err := client.New(config, client.Options{Scheme: Scheme, Mapper: c.Client.RESTMapper()})
	return &User{Config: config, Client: impersonating, audit: c.audit}, err
}

// Create creates a Subscription.
func (u *User) Create(ctx context.Context, subscription client.Object, options ...client.CreateOption) Response {
	return u.Do(ctx, func(ctx context.Context) error { return u.Client.Create(ctx, subscription, options...) })
}

// Update replaces a Subscription.
func (u *User) Update(ctx context.Context, subscription client.Object, options ...client.UpdateOption) Response {
	return u.Do(ctx, func(ctx context.Context) error { return u.Client.Update(ctx, subscription, options...) })
}

// Patch patches a Subscription.
func (u *User) Patch(ctx context.Context, subscription client.Object, patch client.Patch, options ...client.PatchOption) Response {
	return u.Do(ctx, func(ctx context.Context) error { return u.Client.Patch(ctx, subscription, patch, options...) })
}

// Do records one write to a Subscription, which must be made with u.Client and the context that it is given.
func (u *User) Do(ctx context.Context, write func(context.Context) error) Response {
	rec := &recording{auditID: string(uuid.NewUUID())}
	response := Response{Err: write(context.WithValue(ctx, recordingKey{}, rec))}
	response.Warnings = rec.warnings
	if rec.answered {
		var err error
		response.Audit, err = u.audit.annotations(ctx, rec.auditID)
		if response.Err == nil {
			response.Err = err
		}
	}
	return response
}

// Findings lists what the validating webhook found, sorted and without repeats, each as "Code=Class".
func (r Response) Findings() []string {
	findings := strings.FieldsFunc(r.Audit["validate.subgate.io/findings"]+r.Audit["objects.subgate.io/findings"], func(c rune) bool { return c == ',' })
	slices.Sort(findings)
	return slices.Compact(findings)
}

// Text is what a person would have read: the warnings and then the error.
func (r Response) Text() string {
	lines := slices.Clone(r.Warnings)
	if r.Err != nil {
		lines = append(lines, r.Err.Error())
	}
	return strings.Join(lines, "\n")
}

type recordingKey struct{}

type recording struct {
	auditID  string
	answered bool
	warnings []string
}

type recordWarnings struct{}

func (recordWarnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if rec, ok := ctx.Value(recordingKey{}).(*recording); ok {
		rec.warnings = append(rec.warnings, text)
	}
}

// tagRequests gives a recorded request an audit ID by which its event can be found.
type tagRequests struct{ next http.RoundTripper }

func (t tagRequests) RoundTrip(request *http.Request) (*http.Response, error) {
	rec, ok := request.Context().Value(recordingKey{}).(*recording)
	if !ok {
		return t.next.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	request.Header.Set("Audit-ID", rec.auditID)
	response, err := t.next.RoundTrip(request)
	rec.answered = err == nil
	return response, err
}
