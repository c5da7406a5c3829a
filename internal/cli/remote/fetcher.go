package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/text"
)

const (
	maxSources = 1000
	// maxTotalBytes is for all that one command adds to the cache.
	maxTotalBytes = 4 << 30
	timeLimit     = 2 * time.Minute
	keptFor       = 30 * 24 * time.Hour
)

// Fetcher downloads each Source once. The caller must close it.
type Fetcher struct {
	Network
	Downloads Downloads

	worker child.Worker
	cache  string
	// temporary says that the user has no cache folder, so that cache goes with the Fetcher.
	temporary bool
	bytes     int64
}

// Fetch returns the folder that holds a source.
func (f *Fetcher) Fetch(ctx context.Context, source Source) (dir string, err error) {
	if _, known := f.Downloads[source]; !known {
		dir, err := f.download(ctx, source)
		download := Download{Dir: dir}
		if err != nil {
			named := source
			// The same words for each chart make it one fault.
			if strings.HasPrefix(err.Error(), noIndex) {
				named = Source{URL: strings.TrimSuffix(source.URL, "/")}
			}
			download = Download{Problem: fmt.Sprintf("%s could not be fetched: %s", text.Truncate(named.String(), 200), text.Truncate(err.Error(), 300))}
		}
		if f.Downloads == nil {
			f.Downloads = Downloads{}
		}
		f.Downloads[source] = download
	}
	return f.Downloads[source].Result()
}

// Result returns the folder, or the problem as an error.
func (d Download) Result() (dir string, err error) {
	if d.Problem != "" {
		return "", errors.New(d.Problem)
	}
	return d.Dir, nil
}

func (f *Fetcher) download(ctx context.Context, source Source) (dir string, err error) {
	if len(f.Downloads) >= maxSources || f.bytes > maxTotalBytes {
		return "", fmt.Errorf("over the limit of %d downloads and %d GiB", maxSources, maxTotalBytes>>30)
	}
	if f.cache == "" {
		if err := f.start(); err != nil {
			return "", err
		}
	}
	// This process makes and removes the scratch folder, since the worker may be killed.
	scratch, err := os.MkdirTemp(f.cache, "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	reply, err := Job.Call(ctx, &f.worker, request{source, f.Network, f.cache, scratch})
	f.bytes += reply.Bytes
	if err != nil {
		return "", err
	}
	return reply.Result()
}

func (f *Fetcher) start() error {
	f.worker.Limit = timeLimit
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"} {
		f.worker.Env = append(f.worker.Env, name+"="+os.Getenv(name))
	}
	dir, err := os.UserCacheDir()
	dir = filepath.Join(dir, "kubectl-subgate-downloads")
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		dir, err = os.MkdirTemp("", "subgate-downloads-")
		f.temporary = true
	}
	if err != nil {
		return err
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
	// kustomize resolves links, and its paths must be recognised as the downloads'.
	f.cache, err = filepath.EvalSymlinks(dir)
	return err
}

// Close ends the worker.
func (f *Fetcher) Close() {
	f.worker.Close()
	if f.temporary {
		_ = os.RemoveAll(f.cache)
	}
}
