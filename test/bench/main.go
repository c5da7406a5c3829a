// Bench measures the gate, each figure beside a baseline from the same run. See docs/performance.md.
//
// A missed target is reported and is not an error. A wrong answer from the gate is.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"
)

type row struct {
	name string
	run  func(context.Context) ([]figure, error)
	// group is another name by which the row can be chosen.
	group string
}

// Timed rows need a quiet machine. Counted ones report requests or memory, which hold on a busy one too.
const timed, counted = "timed", "counted"

var rows = []row{
	{"repeat", repeat, timed}, {"repeat-v1", repeatExtension, timed},
	{"objects", objects, timed}, {"images", images, timed}, {"resolution", resolution, timed}, {"burst", burst, timed},
	{"upgrades", upgrades, timed}, {"repo", repository, timed}, {"charts", charts, timed}, {"check", check, timed}, {"crowd", crowd, timed}, {"cold", cold, timed},
	{"slow", slowCatalog, timed}, {"memory", memory, timed}, {"stuck", stuck, counted}, {"large", largeBundles, counted},
	{"index-v1", indexV1, counted},
	// It takes an hour, so it runs only by name.
	{"churn", churn, "churn"},
}

func (r row) isCalled(name string) bool { return name == r.name || name == r.group }

// figure is one line of the table.
type figure struct {
	what, gate, baseline, result, target string
	met                                  bool
}

// skipped is the error of a row that lacks something it needs.
type skipped string

func (s skipped) Error() string { return string(s) }

var quick = flag.Bool("quick", false, "use a tenth of the samples and namespaces: for trying a change, not for figures to publish")

var pprofAddr = flag.String("pprof", "", "serve the gate's /debug/pprof at this address, such as 127.0.0.1:6060")

func tenthIfQuick(n int) int {
	if *quick {
		return max(n/10, 1)
	}
	return n
}

func main() {
	idleDir := flag.String("idle-webhooks", "", "serve the baseline's webhooks with the certificate in this folder (the repeat row runs this)")
	flag.Parse()
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *idleDir != "" {
		err = serveIdleWebhooks(*idleDir)
	} else {
		err = run(ctx, flag.Args())
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, names []string) error {
	if len(names) == 0 {
		names = []string{timed, counted}
	}
	for _, name := range names {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.isCalled(name) }) {
			return fmt.Errorf("no row %q: test/bench/run.sh lists them", name)
		}
	}
	scratch, err := os.MkdirTemp("", "subgate-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := unpackRealData(scratch); err != nil {
		return err
	}

	var (
		table    []figure
		notes    []string
		failures error
	)
	for _, r := range rows {
		if ctx.Err() != nil || !slices.ContainsFunc(names, r.isCalled) {
			continue
		}
		log.Println("row", r.name)
		started := time.Now()
		figures, err := r.run(ctx)
		log.Println("row", r.name, "took", time.Since(started).Round(time.Second))
		table = append(table, figures...)
		if _, ok := errors.AsType[skipped](err); ok {
			notes = append(notes, fmt.Sprintf("Skipped %s: %v.", r.name, err))
		} else if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", r.name, err))
		}
	}

	fmt.Printf("\n%s, %s/%s, %d cores\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	printTable(table)
	if *quick {
		fmt.Println("This was a quick run, with a tenth of the samples and namespaces.")
	}
	for _, note := range notes {
		fmt.Println(note)
	}
	return failures
}

// printTable writes Markdown that is also readable in a terminal.
func printTable(figures []figure) {
	lines := [][6]string{{"Work", "Gate", "Baseline", "Result", "Target", "Met"}, {"---", "---", "---", "---", "---", "---"}}
	for _, f := range figures {
		met := map[bool]string{true: "yes", false: "NO"}[f.met]
		if f.target == "" {
			met = ""
		}
		lines = append(lines, [6]string{f.what, f.gate, f.baseline, f.result, f.target, met})
	}
	var widths [6]int
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], len(cell))
		}
	}
	for _, line := range lines {
		for i, cell := range line {
			fmt.Printf("| %-*s ", widths[i], cell)
		}
		fmt.Println("|")
	}
}

// within compares a time with a baseline that it may exceed by a factor.
func within(what string, gate, baseline time.Duration, factor float64) figure {
	ratio := float64(gate) / float64(baseline)
	return figure{what, millis(gate), millis(baseline), fmt.Sprintf("%.2fx", ratio), fmt.Sprintf("within %gx", factor), ratio <= factor}
}

// faster compares a time with a baseline that it must beat by a factor.
func faster(what string, gate, baseline time.Duration, factor float64) figure {
	ratio := float64(baseline) / float64(gate)
	return figure{what, millis(gate), millis(baseline), fmt.Sprintf("%.0fx faster", ratio), fmt.Sprintf("%gx faster", factor), ratio >= factor}
}

func millis(d time.Duration) string {
	ms := d.Seconds() * 1000
	if ms >= 100 {
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.3g ms", ms)
}

// percentile is by nearest rank.
func percentile(samples []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(samples))[max((len(samples)*p+99)/100-1, 0)]
}

func atMost(what string, count, baseline, limit float64) figure {
	return figure{what, fmt.Sprint(count), fmt.Sprint(baseline), "", fmt.Sprint("at most ", limit), count <= limit}
}
