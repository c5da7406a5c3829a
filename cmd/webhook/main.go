// Command webhook is subgate's server: the two admission webhooks and the follow-up controller.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/subgate/subgate/internal/server"
	"github.com/subgate/subgate/internal/version"
)

func main() {
	var options server.Options
	flag.StringVar(&options.WebhookAddr, "webhook-addr", ":9443", "Address of the webhooks.")
	flag.StringVar(&options.MetricsAddr, "metrics-addr", ":8080", "Address of /metrics, or 0 for none.")
	flag.StringVar(&options.HealthAddr, "health-addr", ":8081", "Address of /healthz and /readyz, or 0 for none.")
	flag.StringVar(&options.PprofAddr, "pprof-addr", "", "Address of /debug/pprof, which has no authentication. Empty means none.")
	flag.StringVar(&options.CertDir, "cert-dir", "", "Folder with tls.crt and tls.key, which are reloaded. Empty means a self-managed certificate.")
	flag.StringVar(&options.Namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), "subgate-system"), "The gate's own namespace.")
	flag.StringVar(&options.CatalogNamespace, "catalog-namespace", "", "OLM's global catalog namespace. Empty means discover it.")
	flag.StringVar(&options.ProbeNamespace, "probe-namespace", "", "Where to run the pods that have a node pull an image. Empty means that no node is asked.")
	probeWhen := flag.String("probe-when", "always", "always asks a node about every image that the gate could not pull; before-denial only about a 404 that a denial or a hold would rest on.")
	flag.Func("caller-namespaces", "Comma-separated `namespaces` whose pods may call the webhooks, besides kube-system and those of OpenShift's API servers.", func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			if len(validation.IsDNS1123Label(name)) > 0 {
				return fmt.Errorf("%q is not the name of a namespace", name)
			}
			options.CallerNamespaces = append(options.CallerNamespaces, name)
		}
		return nil
	})
	flag.BoolVar(&options.FollowUp, "follow-up", true, "Keep the verdicts of Subscriptions and waiting InstallPlans current.")
	flag.BoolVar(&options.LeaderElect, "leader-elect", true, "Run the follow-up controller on one replica only.")
	flag.DurationVar(&options.ShutdownDelay, "shutdown-delay", 5*time.Second, "How long to go on answering after SIGTERM.")
	printVersion := flag.Bool("version", false, "Print the version and exit.")
	logLevel := zap.LevelFlag("zap-log-level", zapcore.InfoLevel, "debug, info or error.")
	logEncoding := flag.String("zap-encoder", "json", "json or console.")
	flag.Parse()

	if *printVersion {
		fmt.Println("subgate", version.String())
		return
	}
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "unexpected argument %q: this command takes only flags\n", flag.Arg(0))
		os.Exit(2)
	}

	if *probeWhen != "always" && *probeWhen != "before-denial" {
		fmt.Fprintf(os.Stderr, "--probe-when: %q is neither always nor before-denial\n", *probeWhen)
		os.Exit(2)
	}
	options.ProbeAlways = *probeWhen == "always"

	logger, err := newLogger(*logEncoding, *logLevel)
	if err != nil {
		fmt.Fprintln(os.Stderr, "--zap-encoder:", err)
		os.Exit(2)
	}
	log := zapr.NewLogger(logger)
	runtimelog.SetLogger(log)
	klog.SetLogger(log)
	// net/http reports a failed handshake through the standard logger.
	zap.RedirectStdLog(logger)
	logger.Info("starting", zap.String("version", version.String()))

	restConfig, err := config.GetConfig()
	if err == nil {
		err = server.Run(signals.SetupSignalHandler(), restConfig, options, log)
	}
	if err != nil {
		logger.Fatal("stopping", zap.Error(err))
	}
}

// newLogger is not controller-runtime's, whose sampler would drop decisions past 100 a second.
func newLogger(encoding string, level zapcore.Level) (*zap.Logger, error) {
	config := zap.NewProductionConfig()
	config.Encoding, config.Level = encoding, zap.NewAtomicLevelAt(level)
	config.Sampling, config.DisableCaller, config.DisableStacktrace = nil, true, true
	config.EncoderConfig.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	return config.Build()
}
