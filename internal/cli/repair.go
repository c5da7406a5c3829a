package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/repair"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/cluster"
)

func newRepair(o *options) *cobra.Command {
	var yes bool
	var backup string
	cmd := &cobra.Command{
		Use:   "repair SUBSCRIPTION",
		Short: "Bring back an operator that is down",
		Long: `Work out the steps that bring an operator back, print them, and ask before taking them: roll a failed upgrade
forward or back, reinstall or adopt a ClusterServiceVersion, restart a failed plan or unpack, or apply spec.config.

It deletes no CRD and no custom resource. It exits with 0 only once the operator runs, and can be run again if interrupted.`,
		Example:           `  kubectl subgate repair etcd -n payments`,
		Args:              oneSubscription,
		ValidArgsFunction: o.completeSubscriptions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.change(cmd.Context(), args[0], func(api client.Client, r *runner.Runner, key client.ObjectKey) error {
				ctx, cancel := context.WithTimeout(cmd.Context(), o.timeout)
				defer cancel()
				plan, err := repair.For(ctx, api, r, key, sync.OnceFunc(func() { o.printer().Line("Waiting to see whether the operator starts...") }))
				if err != nil {
					return err
				}
				backup = cmp.Or(backup, fmt.Sprintf("subgate-repair-%s-%s-%s.yaml", key.Namespace, key.Name, time.Now().Format("20060102-150405")))
				return o.carryOut(cmd.Context(), api, key, plan, yes, backup)
			})
		},
	}
	o.addClusterFlags(cmd, "time limit for each step")
	o.failOn = "broken"
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "take the steps without asking")
	cmd.Flags().StringVar(&backup, "backup", "", "a new `FILE` for the objects as they were (default: subgate-repair-NAMESPACE-NAME-TIME.yaml)")
	return cmd
}

// change connects for a command that writes to the cluster. A refusal is printed, and gives exit code 1.
func (o *options) change(ctx context.Context, name string, act func(client.Client, *runner.Runner, client.ObjectKey) error) error {
	o.outages = true
	namespace, err := o.namespace()
	if err != nil {
		return err
	}
	key := client.ObjectKey{Namespace: namespace, Name: name}
	err = o.withRunner(ctx, newProgress(io.Discard), func(r *runner.Runner) error {
		api, err := client.New(r.Cluster.Config, client.Options{Scheme: cluster.NewScheme()})
		if err != nil {
			return err
		}
		return act(client.WithFieldOwner(api, "kubectl-subgate"), r, key)
	})
	if refusal, refused := errors.AsType[repair.Refusal](err); refused {
		o.printer().Line("%s: %s", key.String(), string(refusal))
		return errFindings
	}
	return err
}

func (o *options) carryOut(ctx context.Context, api client.Client, key client.ObjectKey, plan *repair.Plan, yes bool, backup string) error {
	p := o.printer()
	p.Line("%s: %s", key.String(), plan.Summary)
	if len(plan.Steps) == 0 {
		return p.Err()
	}
	for i, step := range plan.Steps {
		p.Line("  %s. %s", strconv.Itoa(i+1), step.Says)
	}
	p.Line("")
	if !yes && !o.confirm(ctx) {
		p.Line("Nothing was changed. --yes takes these steps.")
		return errFindings
	}
	if err := plan.Save(api.Scheme(), backup); err != nil {
		return fmt.Errorf("nothing was changed, since the objects could not be saved first; name another file with --backup: %w", err)
	}
	p.Line("The objects as they were are in %s.", backup)
	for i, step := range plan.Steps {
		p.Line("Step %s of %s...", strconv.Itoa(i+1), strconv.Itoa(len(plan.Steps)))
		bounded, cancel := context.WithTimeout(ctx, o.timeout)
		err := step.Take(bounded)
		cancel()
		if err != nil {
			p.Line("The repair has not finished. Run it again to go on. %s", plan.IfStuck)
			return err
		}
	}
	p.Line("The operator runs. %s", plan.Afterwards)
	return p.Err()
}

// confirm asks on a terminal, and is false without one.
func (o *options) confirm(ctx context.Context) bool {
	if file, is := o.streams.In.(*os.File); !is || !term.IsTerminal(int(file.Fd())) {
		return false
	}
	_, _ = fmt.Fprint(o.streams.ErrOut, "Take these steps? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(o.streams.In).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
