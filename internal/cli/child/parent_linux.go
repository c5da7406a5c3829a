package child

import (
	"os/exec"
	"syscall"
)

// endWithParent has the kernel kill the command if this process is killed before it can do so.
func endWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
