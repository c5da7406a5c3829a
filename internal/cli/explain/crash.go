package explain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
	"github.com/subgate/subgate/pkg/checks"
)

// crash is a container that has ended when it should not have.
type crash struct {
	pod       *corev1.Pod
	container *corev1.Container
	// restarted says that the run which ended is no longer the container's current one.
	restarted bool
	oomKilled bool
}

func crashIn(pod *corev1.Pod) *crash {
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		fine := status.Ready && (status.State.Running == nil || workload.CrashOf(&status, time.Now()) == nil)
		if at := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == status.Name }); at >= 0 && ended != nil && !fine {
			return &crash{pod, &containers[at], status.State.Terminated == nil, ended.Reason == "OOMKilled"}
		}
	}
	return nil
}

const lineLength = 600

// explainCrash adds the crashed container's log, and what the cluster shows about the line that matters most.
func (s *survey) explainCrash(ctx context.Context, r *runner.Runner, snapshot *facts.Snapshot, e *report.Explanation) {
	api, err := kubernetes.NewForConfig(r.Cluster.Config)
	var log []byte
	if err == nil {
		options := &corev1.PodLogOptions{Container: s.crash.container.Name, Previous: s.crash.restarted, TailLines: new(int64(500)), LimitBytes: new(int64(4 << 20))}
		log, err = api.CoreV1().Pods(s.subject.Namespace).GetLogs(s.crash.pod.Name, options).Timeout(30 * time.Second).DoRaw(ctx)
	}
	if err != nil {
		s.unread = append(s.unread, fmt.Sprintf("the log of pod %s: %v", s.crash.pod.Name, err))
		return
	}
	lines := linesThatMatter(string(log))
	if len(lines) == 0 {
		return
	}
	e.Log = &report.Log{Pod: s.crash.pod.Name, Container: s.crash.container.Name}
	for _, line := range lines {
		e.Log.Lines = append(e.Log.Lines, text.Truncate(line, lineLength))
	}
	// The kernel writes nothing to the log, and a cause that a check has proven comes first.
	otherCause := slices.ContainsFunc(e.Subscription.Findings, func(f report.Finding) bool {
		return f.Code == checks.ConfigNotApplied || (strings.HasSuffix(e.Cause, f.Summary) && f.Code != checks.OperatorDown)
	})
	if s.crash.oomKilled || otherCause {
		return
	}
	d := &diagnosis{survey: s, api: api, runner: r}
	line, meaning, fix := d.of(ctx, lines)
	e.Cause += fmt.Sprintf("; %sits log says: %s", meaning, text.Truncate(line, lineLength))
	if csv := facts.FindCSV(snapshot.CSVs.Value, cmp.Or(s.sub, &operators.Subscription{}).Status.CurrentCSV); csv != nil && csv.Spec.Replaces != "" && s.sub.Status.InstallPlanGeneration > 1 && snapshot.Now.Sub(csv.CreationTimestamp.Time) < facts.RecentUpgrade {
		back := "to leave this release, run: " + s.command("repair")
		e.Fix = strings.Join(slices.DeleteFunc([]string{fix, back}, func(part string) bool { return part == "" }), "; or, ")
	} else {
		e.Fix = cmp.Or(fix, "remove the cause that the log gives")
	}
}

var (
	alarming = regexp.MustCompile(`(?i)\b(error|fatal|panic|exception|failed|unable|cannot)\b|^[EF]\d{4} `)
	colour   = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	// A frame of a stack trace is indented, or is a Go function's name.
	stackFrame = regexp.MustCompile(`^\s|^\S+\(.*\)$|^\S+/\S+$|^goroutine \d+`)
)

// linesThatMatter returns the last few lines that are of a known kind or sound like an error, or else just the last few. Each is plain text.
func linesThatMatter(log string) []string {
	const shown = 4
	var all, errorLines, known []string
	for line := range strings.Lines(colour.ReplaceAllString(log, "")) {
		line = strings.TrimRight(line, "\r\n")
		if line == "" || stackFrame.MatchString(line) {
			continue
		}
		all = append(all, line)
		if kind, _ := kindOf(line); kind != nil {
			known = append(known, line)
		}
		if alarming.MatchString(line) || slices.Contains(known, line) {
			errorLines = append(errorLines, line)
		}
	}
	if len(errorLines) == 0 {
		errorLines = all
	}
	errorLines = slices.Compact(errorLines)
	lines := errorLines[max(0, len(errorLines)-shown):]
	// A manager that shuts down logs many errors after the one that made it.
	if len(known) > 0 && !slices.Contains(lines, known[len(known)-1]) {
		lines[0] = known[len(known)-1]
	}
	for i, line := range lines {
		lines[i] = text.Line(plain(line))
	}
	return lines
}

// plain reduces a line in JSON to its message and error.
func plain(line string) string {
	var entry struct{ Msg, Message, Error, Err string }
	if json.Unmarshal([]byte(line), &entry) != nil {
		return line
	}
	return cmp.Or(joined(entry.Msg, entry.Message, entry.Error, entry.Err), line)
}
