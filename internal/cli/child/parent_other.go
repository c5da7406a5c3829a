//go:build !linux

package child

import "os/exec"

// endWithParent does nothing, since only Linux offers that.
func endWithParent(*exec.Cmd) {}
