// Package cli holds the commands of kubectl subgate.
package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/repo"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/version"
)

// The exit codes.
const (
	exitPassed      = 0
	exitFindings    = 1
	exitCouldNotRun = 2
)

// errFindings ends a command that has already printed its findings.
var errFindings = errors.New("findings at or above --fail-on")

// Run executes one command line and returns its exit code.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	// Whatever the libraries would log comes back as an error too, and their logs do not escape text.
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())

	if len(args) == 1 && args[0] == child.WorkerFlag {
		child.Serve(streams.In, streams.Out, repo.Jobs...)
		return exitPassed
	}
	root := newRoot(streams)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitPassed
	case errors.Is(err, errFindings):
		return exitFindings
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	printError(report.NewPrinter(streams.ErrOut, false), err)
	return exitCouldNotRun
}

func newRoot(streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-subgate",
		Short: "Find out whether an OLM install will finish, and why not",
		Long: `Find out whether an OLM install will finish, and why not. Only repair and approve write to the cluster.

Exit codes: 0 passed, 1 findings at or above --fail-on, 2 could not run.`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl subgate"},
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetVersionTemplate("kubectl-subgate {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})

	kube := genericclioptions.NewConfigFlags(true)
	kube.AddFlags(root.PersistentFlags())
	shared := func() *options { return &options{streams: streams, kube: kube} }
	root.AddCommand(
		newCheck(shared()), newExplain(shared()), newRepair(shared()), newApprove(shared()),
		newAudit(shared()), newImages(shared()), newUpgrades(shared()), newRights(shared()), newStatus(shared()),
	)
	completeKubeFlags(root, shared())

	// As in kubectl, the flags that every command takes have a page of their own.
	full := root.UsageTemplate()
	root.SetUsageTemplate(strings.Replace(full, "Global Flags:\n{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}",
		`kubectl's flags apply too (-n, --context, --kubeconfig, --as and others): "kubectl subgate --help" lists them.`, 1))
	return root
}

func printError(p *report.Printer, err error) {
	problems, ok := errors.AsType[manifest.Problems](err)
	if !ok {
		p.Line("error: %s", err)
	}
	for _, problem := range problems {
		p.Line("error: %s", problem)
	}
}
