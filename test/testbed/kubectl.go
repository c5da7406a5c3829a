package testbed

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Output is what came of running a command.
type Output struct {
	Stdout, Stderr string
	// Err is nil if the command exited with 0.
	Err error
}

// KubectlPath is the path of the control plane's kubectl.
func (c *Cluster) KubectlPath() string { return filepath.Join(c.assets, "kubectl") }

// Kubectl runs the real kubectl as the administrator.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) Output {
	return c.Run(ctx, stdin, c.KubectlPath(), args...)
}

// Run runs a Kubernetes client as the administrator, with none of the user's own settings or caches.
func (c *Cluster) Run(ctx context.Context, stdin, program string, args ...string) Output {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.dir, "KUBECONFIG=" + c.Kubeconfig}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Err: err}
}
