// Package server puts the webhook's process together.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/gatepolicy"
	"github.com/subgate/subgate/internal/holds"
	"github.com/subgate/subgate/internal/metrics"
	"github.com/subgate/subgate/internal/olmv0"
	"github.com/subgate/subgate/internal/server/caller"
	"github.com/subgate/subgate/internal/server/certs"
	"github.com/subgate/subgate/internal/server/followup"
	"github.com/subgate/subgate/internal/server/probe"
	"github.com/subgate/subgate/internal/server/survey"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/pkg/admission"
)

// Options are the command's flags.
type Options struct {
	WebhookAddr, MetricsAddr, HealthAddr string
	PprofAddr                            string
	CertDir, Namespace, CatalogNamespace string
	ProbeNamespace                       string
	ProbeAlways, FollowUp, LeaderElect   bool
	CallerNamespaces                     []string
	ShutdownDelay                        time.Duration
}

// Run serves until ctx ends and the shutdown delay has passed.
func Run(ctx context.Context, config *rest.Config, options Options, log logr.Logger) error {
	var certificate *certs.Source
	webhooks, err := newWebhookServer(options.WebhookAddr, func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return certificate.GetCertificate(hello)
	})
	if err != nil {
		return err
	}
	// The API server warns of every deprecated API that discovery lists.
	config.WarningHandler = rest.NoWarnings{}
	mgr, err := manager.New(config, manager.Options{
		Scheme: cluster.NewScheme(), Logger: log, WebhookServer: webhooks,
		Metrics: metricsserver.Options{BindAddress: options.MetricsAddr}, HealthProbeBindAddress: options.HealthAddr,
		PprofBindAddress: options.PprofAddr,
		// All reads go through cluster.Cache.
		Cache: cache.Options{ReaderFailOnMissingInformer: true},
	})
	if err != nil {
		return err
	}
	metrics.Register(runtimemetrics.Registry)
	certificate, err = certs.Setup(mgr, certs.Options{CertDir: options.CertDir, Namespace: options.Namespace})
	if err != nil {
		return fmt.Errorf("setting up the serving certificate: %w", err)
	}
	closeGate, err := addGate(ctx, mgr, certificate, options, log)
	if err != nil {
		return err
	}
	defer closeGate()

	draining := func(*http.Request) error { return ctx.Err() }
	if err := errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("certificate", certificate.Ready),
		mgr.AddReadyzCheck("webhook", mgr.GetWebhookServer().StartedChecker()),
		mgr.AddReadyzCheck("not-draining", draining),
	); err != nil {
		return err
	}

	// The API server goes on sending reviews until it learns that this pod is leaving.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(options.ShutdownDelay, stop) })
	return mgr.Start(serving)
}

func newWebhookServer(address string, certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)) (webhook.Server, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("--webhook-addr: %w", err)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return nil, fmt.Errorf("--webhook-addr: %q is not a port from 1 to 65535", portText)
	}
	return webhook.NewServer(webhook.Options{Host: host, Port: int(port), TLSOpts: []func(*tls.Config){
		func(config *tls.Config) { config.GetCertificate = certificate },
	}}), nil
}

func addGate(ctx context.Context, mgr manager.Manager, certificate *certs.Source, options Options, log logr.Logger) (closeGate func(), err error) {
	self := &authenticationv1.SelfSubjectReview{}
	if err := mgr.GetClient().Create(ctx, self); err != nil {
		return nil, fmt.Errorf("asking the API server who the gate is: %w", err)
	}
	apis, err := discovery.NewDiscoveryClientForConfig(mgr.GetConfig())
	if err != nil {
		return nil, err
	}
	objects, err := cluster.NewCache(mgr.GetConfig(),
		cache.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()}, mgr.GetAPIReader(), apis, log)
	if err != nil {
		return nil, err
	}

	policies := gatepolicy.NewLoader(log)
	proofs := &holds.Store{Live: objects.Live(), Writer: mgr.GetClient(), Namespace: options.Namespace}
	sources := engine.Options{Cached: objects, Live: objects.Live(), Discovery: apis, Reviewer: mgr.GetClient(), Log: log}
	if options.ProbeNamespace != "" {
		prober := probe.New(objects.Live(), mgr.GetClient(), options.ProbeNamespace, log)
		if err := mgr.Add(prober); err != nil {
			return nil, err
		}
		sources.Probe, sources.ProbeAlways = prober.Ask, options.ProbeAlways
	}
	judge := subjects.NewEngine(sources, olmv0.Options{CatalogNamespace: options.CatalogNamespace, Holds: proofs.Load})
	judge.APIs.Follow(ctx, objects)
	judge.V1.IndexInBackground(ctx, objects, policies)
	surveyor := &survey.Surveyor{Engine: judge, Policies: policies, Cache: objects, Reviews: mgr.GetClient(), Namespace: options.Namespace, Certificate: certificate.GetCertificate}
	gate := &admission.Gate{
		Judge: judge.Judge, Policy: policies.Load, Cached: objects, Live: objects.Live(), Username: self.Status.UserInfo.Username,
		Survey: surveyor.Survey, Log: log,
	}
	callers := caller.NewGuard(caller.Options{Live: objects.Live(), Cached: objects, Namespaces: options.CallerNamespaces, Log: log})
	mgr.GetWebhookServer().Register(admission.MutatePath, closingAfter(ctx, callers.Wrap(gate.Mutating())))
	mgr.GetWebhookServer().Register(admission.ValidatePath, closingAfter(ctx, callers.Wrap(gate.Validating())))

	err = errors.Join(
		judge.V0.IndexInBackground(mgr, objects, policies), addPolicyStatus(mgr, objects),
		mgr.Add(objects), mgr.Add(callers), mgr.AddReadyzCheck("caches", objects.Ready),
	)
	if err != nil || !options.FollowUp {
		return judge.Close, err
	}
	denials := holds.NewDenials(objects.Live(), mgr.GetClient(), log)
	gate.NoteDenial = denials.Note
	// The leader may be of a release that lists no holds. A replica with cold caches answers late, so they are listed before it serves.
	publishing, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := proofs.Publish(publishing); err != nil {
		log.Error(err, "cannot list the holds in their Role; the leader will try again")
	}
	followUp := manager.RunnableFunc(followup.New(mgr, judge, policies, objects, proofs).Run)
	if options.LeaderElect {
		followUp, err = whileLeading(mgr, options.Namespace, followUp, log)
		if err != nil {
			return judge.Close, err
		}
	}
	return judge.Close, errors.Join(mgr.Add(followUp), mgr.Add(denials))
}

// closingAfter empties the API server's connection pool during the shutdown delay. The API server would otherwise
// go on using a connection until it is closed under a review, which it does not retry.
func closingAfter(ctx context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ctx.Err() != nil {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}
