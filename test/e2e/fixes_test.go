package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/test/scenario"
)

// fixFor returns the fix that kubectl subgate explain gives for a finding, or its own for the code "explain".
func fixFor(ctx context.Context, sub *operators.Subscription, code checks.Code) (string, error) {
	_, out := subgate(ctx, "", "explain", sub.Name, "-n", sub.Namespace, "-o", "json")
	var explanation report.Explanation
	if err := json.Unmarshal([]byte(out), &explanation); err != nil {
		return "", fmt.Errorf("%w in: %s", err, out)
	}
	if code == "explain" && explanation.Log != nil {
		return explanation.Fix, nil
	}
	for _, f := range explanation.Subscription.Findings {
		if f.Code == code {
			return f.Fix, nil
		}
	}
	return "", fmt.Errorf("there is no %s in: %s", code, out)
}

var settingFix = regexp.MustCompile(`^set spec\.config(?:\.(\w+))?: (.*)`)

// follow does what the first alternative of a fix says: it sets a field of spec.config, or runs a command and answers yes.
func (c *cluster) follow(t *testing.T, sub *operators.Subscription, fix string, interrupt bool) error {
	t.Log("following:", fix)
	fix, _, _ = strings.Cut(fix, "; or, ")
	if setting := settingFix.FindStringSubmatch(fix); setting != nil {
		config := setting[2]
		if setting[1] != "" {
			config = fmt.Sprintf("{%q: %s}", setting[1], config)
		}
		return c.Patch(t.Context(), sub.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec": {"config": `+config+`}}`)))
	}
	_, line, found := strings.Cut(fix, "run: ")
	switch {
	case !found:
		return fmt.Errorf("this fix cannot be followed: %s", fix)
	case !strings.HasPrefix(line, "kubectl subgate repair "):
		return runCommand(t, scenario.Command{Line: line})
	case interrupt:
		return repairInPieces(t, line+" --yes")
	}
	return runCommand(t, scenario.Command{Line: line + " --yes"})
}

func awaitCommand(t *testing.T, command scenario.Command) error {
	if command.Once {
		return runCommand(t, command)
	}
	return await(t.Context(), func() error { return runCommand(t, command) })
}

func runCommand(t *testing.T, command scenario.Command) error {
	var out strings.Builder
	if exit := execute(t.Context(), t, command.Line, &out); exit != command.Exit {
		return fmt.Errorf("%s exited with %d, not %d:\n%s", command.Line, exit, command.Exit, &out)
	}
	if missing := lacking([]string{out.String()}, command.Prints); len(missing) > 0 {
		return fmt.Errorf("%s did not print %q:\n%s", command.Line, missing, &out)
	}
	t.Logf("$ %s\n%s", command.Line, &out)
	return nil
}

// execute runs a line, and returns its exit code. kubectl subgate runs in this process, if the line begins with it.
func execute(ctx context.Context, t *testing.T, line string, out io.Writer) int {
	var piped bytes.Buffer
	if rest, own := strings.CutPrefix(line, "kubectl subgate "); own {
		rest, line, _ = strings.Cut(rest, " | ")
		args, streams := strings.Fields(rest), genericiooptions.IOStreams{In: strings.NewReader(""), Out: out, ErrOut: out}
		if line != "" {
			streams.Out = &piped
		}
		if args[0] == "repair" {
			args = append(args, "--backup", filepath.Join(t.TempDir(), "backup.yaml"))
		}
		if exit := cli.Run(ctx, args, streams); exit != 0 || line == "" {
			_, _ = piped.WriteTo(out) // It is a buffer too.
			return exit
		}
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", line)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &piped, out, out
	_ = cmd.Run() // The exit code says how it went.
	return cmd.ProcessState.ExitCode()
}

// repairInPieces interrupts a repair as its second step begins, then as its third, and so on until it finishes.
func repairInPieces(t *testing.T, line string) error {
	for step := 2; ; step++ {
		ctx, interrupt := context.WithCancel(t.Context())
		out := &tripwire{text: fmt.Sprintf("Step %d of", step), trip: interrupt}
		exit, interrupted := execute(ctx, t, line, out), ctx.Err() != nil
		interrupt()
		if !interrupted && exit != 0 {
			return fmt.Errorf("run %d of %s exited with %d:\n%s", step-1, line, exit, out)
		} else if !interrupted {
			assert.Greater(t, step, 5, "the repair was hardly interrupted:\n%s", out)
			t.Logf("$ %s, run %d times\n%s", line, step-1, out)
			return nil
		}
	}
}

// tripwire calls trip when text is written to it.
type tripwire struct {
	bytes.Buffer
	text string
	trip func()
}

func (w *tripwire) WriteString(written string) (int, error) {
	if strings.Contains(written, w.text) {
		w.trip()
	}
	return w.Buffer.WriteString(written)
}
