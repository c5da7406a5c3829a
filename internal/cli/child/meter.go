package child

import (
	"fmt"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// meter measures what a process uses from now on.
type meter struct {
	process process.Process
	began   time.Time
	before  time.Duration
}

func newMeter(pid int) *meter {
	m := &meter{process: process.Process{Pid: int32(pid)}, began: time.Now()}
	m.before, _ = m.read()
	return m
}

func (m *meter) read() (processor time.Duration, memory uint64) {
	if times, err := m.process.Times(); err == nil {
		processor = time.Duration((times.User + times.System) * float64(time.Second))
	}
	if info, err := m.process.MemoryInfo(); err == nil {
		memory = info.RSS
	}
	return processor, memory
}

// check names the limit that has been passed, if any.
func (m *meter) check(limit time.Duration) error {
	switch processor, memory := m.read(); {
	case memory > maxMemory:
		return fmt.Errorf("%w: over the memory limit of %d MiB", ErrStopped, maxMemory>>20)
	case processor-m.before > limit, time.Since(m.began)-patience > limit:
		return fmt.Errorf("%w: over the time limit of %s", ErrStopped, limit)
	}
	return nil
}
