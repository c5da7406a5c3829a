package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// Root is the top of the checkout, found from the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "hack", "tools.sh")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("the working directory is not inside a subgate checkout")
		}
		dir = filepath.Dir(dir)
	}
}

// Tool is the path of a tool that hack/tools.sh knows, such as "helm".
func Tool(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	cmd := exec.Command(filepath.Join(root, "hack", "tools.sh"), name)
	cmd.Stderr = os.Stderr
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("hack/tools.sh %s: %w", name, err)
	}
	return strings.TrimSpace(string(path)), nil
}

var builds sync.Map

// Build compiles a command under cmd/, once in each process, and returns the binary's path.
func Build(command string) (string, error) { return BuildFrom("", command) }

// BuildFrom is Build in another copy of the source, such as a release's. An empty one is this checkout.
func BuildFrom(source, command string) (string, error) {
	once, _ := builds.LoadOrStore(filepath.Join(source, command), sync.OnceValues(func() (string, error) { return build(source, command) }))
	return once.(func() (string, error))()
}

func build(source, command string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	root = cmp.Or(source, root)
	// Test packages share one path, and take turns, so that only the first pays for the link.
	binary := filepath.Join(root, "bin", "testbed", command)
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(binary + ".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	overlay := binary + ".overlay"
	addResolver := `{"Replace": {"cmd/` + command + `/testbed_resolver.go": "test/testbed/testdata/resolver.go"}}`
	if err := os.WriteFile(overlay, []byte(addResolver), 0o644); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-overlay", overlay, "-o", binary, "./cmd/"+command)
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build cmd/%s: %w\n%s", command, err, output)
	}
	return binary, nil
}

// leash writes a script that becomes the program, and kills it if this process dies first.
// A test that panics or times out runs no clean-up, and would leave its servers behind.
func leash(dir, program string, env ...string) (string, error) {
	const script = `#!/bin/sh
(
	while kill -0 $$; do
		kill -0 $PPID || kill -9 $$
		sleep 1
	done
) >/dev/null 2>&1 &
%s exec '%s' "$@"
`
	// A fork while the script is open for writing would make running it fail with "text file busy".
	syscall.ForkLock.Lock()
	defer syscall.ForkLock.Unlock()
	path := filepath.Join(dir, filepath.Base(program))
	return path, os.WriteFile(path, fmt.Appendf(nil, script, strings.Join(env, " "), strings.ReplaceAll(program, "'", `'\''`)), 0o755)
}
