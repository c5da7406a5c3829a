// Command demo shows the gate at work on a control plane, a catalog and a registry that it runs on loopback.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	keep := flag.Bool("keep", false, "stay up afterwards, until interrupted")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *keep)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, keep bool) (err error) {
	s := &stage{}
	defer func() {
		fmt.Println("\nCleaning up.")
		err = errors.Join(err, s.stop())
	}()
	if err := s.start(ctx); err != nil {
		return err
	}
	for i, scene := range scenes {
		fmt.Printf("\n== %d. %s\n", i+1, scene.title)
		if err := scene.play(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", scene.title, err)
		}
	}
	if !keep {
		fmt.Println("\nTo try Subscriptions of your own, run: make demo KEEP=1")
		return nil
	}
	if err := s.invite(ctx); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
