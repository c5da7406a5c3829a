package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

const (
	usualNamespaces = 1000
	copiesEach      = 20
	probes          = 300
	probePackage    = "usual"
)

// footprint is what one run of the gate took.
type footprint struct {
	// privateMiB leaves out the pages of the binary, which replicas on a node share and the kernel can drop.
	residentMiB, peakMiB, privateMiB float64
	// start runs from the start of the process to its first complete verdict.
	start, create time.Duration
}

// memory runs the gate on an empty cluster, on a large one, and on one ten times as large.
func memory(ctx context.Context) ([]figure, error) {
	if runtime.GOOS != "linux" {
		return nil, skipped("it reads /proc")
	}
	source, err := readRealCatalog(ctx)
	if err != nil {
		return nil, err
	}
	return onBed(ctx, 1, []fixture.Package{withImages(probePackage, 3)}, func(b *bed) ([]figure, error) {
		gate, err := b.startGate(ctx, probePackage)
		if err != nil {
			return nil, err
		}
		idle, err := readFootprint(gate.PID())
		if err != nil {
			return nil, err
		}

		usual, err := b.measureAt(ctx, gate, source, 0, 1)
		if err != nil {
			return nil, err
		}
		figures := []figure{
			{"Resident memory", mebibytes(usual.residentMiB), mebibytes(idle.residentMiB), fmt.Sprintf("%+.0f MiB", usual.residentMiB-idle.residentMiB), "128 MiB", usual.residentMiB <= 128},
			{what: "Resident memory, less the binary", gate: mebibytes(usual.privateMiB), baseline: mebibytes(idle.privateMiB)},
			{what: "Resident memory, peak", gate: mebibytes(usual.peakMiB), baseline: mebibytes(idle.peakMiB)},
		}
		large, err := b.measureAt(ctx, gate, source, 1, 10)
		if err != nil {
			return figures, err
		}
		over, usualOver := large.residentMiB-idle.residentMiB, usual.residentMiB-idle.residentMiB
		return append(figures,
			figure{"Ten times the size, memory over idle", mebibytes(over), mebibytes(usualOver), fmt.Sprintf("%.2fx", over/usualOver), "within 10x", over <= 10*usualOver},
			figure{"Ten times the size, peak memory", mebibytes(large.peakMiB), mebibytes(usual.peakMiB), "", "384 MiB", large.peakMiB < 384},
			within("Ten times the size, start to first verdict", large.start, usual.start, 10),
			within("Ten times the size, create p50", large.create, usual.create, 10),
		), nil
	})
}

// measureAt grows the cluster from one multiple of the usual size to another, and restarts the gate on it.
func (b *bed) measureAt(ctx context.Context, gate *testbed.Gate, source *realCatalog, from, to int) (footprint, error) {
	namespaces := tenthIfQuick(usualNamespaces)
	log.Printf("filling the cluster to %d namespaces", to*namespaces)
	scaled, stop, err := source.serve(to * usualCopies)
	if err != nil {
		return footprint{}, err
	}
	defer stop()
	catalog := testbed.CatalogSource(testbed.GlobalNamespace, scaledName, scaled.address)
	// The webhooks fail closed here, so the gate must be up for the catalog's change.
	err = errors.Join(client.IgnoreNotFound(b.client.Delete(ctx, catalog)), b.CreateReadyCatalog(ctx, catalog),
		gate.Terminate(ctx), b.fill(ctx, scaled, from*namespaces, to*namespaces))
	if err != nil {
		return footprint{}, err
	}

	log.Println("starting the gate")
	started := time.Now()
	if err := errors.Join(gate.Start(), gate.WaitReady(ctx), b.awaitVerdict(ctx, probePackage, pass)); err != nil {
		return footprint{}, err
	}
	start := time.Since(started)
	// Each of these resolves beside the namespace's installed operator, so the working caches fill too.
	times := make([]time.Duration, tenthIfQuick(probes))
	for i := range times {
		times[i], err = b.create(ctx, tenant(i), probePackage, pass, client.DryRunAll)
		if err != nil {
			return footprint{}, err
		}
	}
	f, err := readFootprint(gate.PID())
	f.start, f.create = start, percentile(times, 50)
	return f, err
}

var residentSizes = regexp.MustCompile(`VmHWM:\s*(\d+) kB\s*VmRSS:\s*(\d+) kB\s*RssAnon:\s*(\d+) kB`)

func readFootprint(pid int) (footprint, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return footprint{}, err
	}
	match := residentSizes.FindStringSubmatch(string(status))
	if match == nil {
		return footprint{}, errors.New("the status in /proc has no resident size")
	}
	size := func(i int) float64 {
		kibibytes, _ := strconv.ParseFloat(match[i], 64) // the pattern admits only digits
		return kibibytes / 1024
	}
	return footprint{peakMiB: size(1), residentMiB: size(2), privateMiB: size(3)}, nil
}

func mebibytes(n float64) string { return fmt.Sprintf("%.0f MiB", n) }
