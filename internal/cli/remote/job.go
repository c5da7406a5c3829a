package remote

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/subgate/subgate/internal/cli/child"
)

// The limits of one download, packed or unpacked.
const maxBytes, maxFiles = 512 << 20, 100_000

var errSize = fmt.Errorf("over the limit of %d MiB and %d files", maxBytes>>20, maxFiles)

type request struct {
	Source         Source
	Network        Network
	Cache, Scratch string
}

type reply struct {
	Download
	Bytes int64
}

// Job is the worker's part of a Fetcher. Unpacking what a stranger serves can take any time and memory.
var Job = child.Job[request, reply]{Name: "fetch", Do: func(r request) reply {
	j := &job{request: r}
	dir, err := j.run(context.Background())
	if err != nil {
		return reply{Download: Download{Problem: err.Error()}}
	}
	return reply{Download{Dir: dir}, j.bytes}
}}

type job struct {
	request
	client *http.Client
	bytes  int64
	files  int
}

func (j *job) run(ctx context.Context) (dir string, err error) {
	j.client, err = j.Network.client(j.Source)
	if err != nil {
		return "", err
	}
	switch j.Source.Kind {
	case Git:
		return j.commit(ctx)
	case Chart:
		return j.chart(ctx)
	default:
		body, err := j.get(ctx, j.Source.URL)
		if err != nil {
			return "", err
		}
		return j.cached(fmt.Sprintf("%x", sha256.Sum256(body)), func(into *os.Root) error { return into.WriteFile(FileName, body, 0o600) })
	}
}

// cached returns the folder for a version that never changes, and has fill write it if it is not there.
func (j *job) cached(version string, fill func(into *os.Root) error) (dir string, err error) {
	dir = filepath.Join(j.Cache, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %q %q %q", j.Source.Kind, j.Source.URL, j.Source.Name, version))))
	if os.Chtimes(dir, time.Time{}, time.Now()) == nil {
		return dir, nil
	}
	partial := filepath.Join(j.Scratch, "files")
	if err := os.Mkdir(partial, 0o700); err != nil {
		return "", err
	}
	into, err := os.OpenRoot(partial)
	if err != nil {
		return "", err
	}
	err = fill(into)
	_ = into.Close()
	if err != nil {
		return "", err
	}
	// If this fails, another run may have been first.
	_ = os.Rename(partial, dir)
	_, err = os.Stat(dir)
	return dir, err
}

// makeRoom counts a file against the limits, and creates its folder.
func (j *job) makeRoom(into *os.Root, name string, size int64) error {
	j.bytes, j.files = j.bytes+size, j.files+1
	if j.bytes > maxBytes || j.files > maxFiles {
		return errSize
	}
	return into.MkdirAll(filepath.Dir(name), 0o700)
}

func (j *job) get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := j.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %d", address, response.StatusCode)
	}
	return io.ReadAll(response.Body)
}
