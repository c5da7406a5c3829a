package holds

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// Denials writes on a Subscription which upgrade it was denied, for an OLM that does not say so itself.
// That proves nothing. It tells the follow-up controller, on whichever replica leads, which unpacked bundle to judge.
type Denials struct {
	live   client.Reader
	writer client.Writer
	log    logr.Logger
	queue  workqueue.TypedDelayingInterface[denial]
	// Each write makes OLM plan again. If the follow-up controller keeps taking one back, the two must not spin.
	backoff *flowcontrol.Backoff
}

type denial struct {
	subscription     client.ObjectKey
	target           facts.Target
	replaces, bundle string
}

func (d denial) id() string { return d.subscription.String() + "/" + d.bundle }

// NewDenials returns a runnable for every replica.
func NewDenials(live client.Reader, writer client.Writer, log logr.Logger) *Denials {
	return &Denials{live, writer, log, workqueue.NewTypedDelayingQueue[denial](), flowcontrol.NewBackOff(time.Second, 5*time.Minute)}
}

// Note queues the write, and returns at once.
func (d *Denials) Note(namespace string, hold facts.Hold) {
	denied := denial{client.ObjectKey{Namespace: namespace, Name: hold.Subscription}, hold.Target, hold.Replaces, hold.Bundle}
	d.queue.AddAfter(denied, d.backoff.Get(denied.id()))
}

// Start writes until ctx ends.
func (d *Denials) Start(ctx context.Context) error {
	context.AfterFunc(ctx, d.queue.ShutDown)
	for {
		denied, shutDown := d.queue.Get()
		if shutDown {
			return nil
		}
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error { return d.write(ctx, denied) })
		if client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
			d.log.Error(err, "cannot note a held upgrade; OLM's next try will", "subscription", denied.subscription)
		}
		d.queue.Done(denied)
	}
}

func (d *Denials) write(ctx context.Context, denied denial) error {
	var sub operators.Subscription
	if err := d.live.Get(ctx, denied.subscription, &sub); err != nil {
		return err
	}
	bundle := text.Line(denied.bundle)
	movedOn := sub.Spec == nil || sub.Status.InstalledCSV != denied.replaces || facts.TargetOf(&sub) != denied.target
	if movedOn || sub.Annotations[v1alpha1.HeldAnnotation] == bundle {
		return nil
	}
	d.backoff.GC()
	d.backoff.Next(denied.id(), time.Now())
	before := client.MergeFromWithOptions(sub.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataAnnotation(&sub.ObjectMeta, v1alpha1.HeldAnnotation, bundle)
	return d.writer.Patch(ctx, &sub, before, client.FieldOwner("subgate"))
}
