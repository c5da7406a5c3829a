package child

import (
	"fmt"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// meter measures what a process and its descendants use from now on.
type meter struct {
	// family starts with the process itself.
	family []*process.Process
	began  time.Time
	before time.Duration
	checks int
}

func newMeter(pid int) *meter {
	m := &meter{family: []*process.Process{{Pid: int32(pid)}}, began: time.Now()}
	m.before, _ = m.read()
	return m
}

func (m *meter) read() (processor time.Duration, memory uint64) {
	for _, p := range m.family {
		if times, err := p.Times(); err == nil {
			processor += time.Duration((times.User + times.System) * float64(time.Second))
		}
		if info, err := p.MemoryInfo(); err == nil {
			memory += info.RSS
		}
	}
	return processor, memory
}

// check names the limit that has been passed, if any.
func (m *meter) check(limit time.Duration) error {
	// Finding descendants reads the whole process table.
	m.checks++
	if m.checks%16 == 0 {
		m.family = append(m.family[:1], descendants(m.family[0])...)
	}
	switch processor, memory := m.read(); {
	case memory > maxMemory:
		return fmt.Errorf("%w: over the memory limit of %d MiB", ErrStopped, maxMemory>>20)
	case processor-m.before > limit, time.Since(m.began)-patience > limit:
		return fmt.Errorf("%w: over the time limit of %s (--render-timeout)", ErrStopped, limit)
	}
	return nil
}

func descendants(p *process.Process) (all []*process.Process) {
	children, _ := p.Children()
	for _, child := range children {
		all = append(append(all, child), descendants(child)...)
	}
	return all
}
