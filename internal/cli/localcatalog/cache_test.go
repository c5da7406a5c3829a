package localcatalog

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "cache")
	err = errors.Join(err, os.Setenv("XDG_CACHE_HOME", dir), os.Setenv("HOME", dir))
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// folderOf writes a catalog of one package, and returns where the cache keeps it.
func folderOf(t *testing.T, dir, pkg string) (cached string) {
	require.NoError(t, os.WriteFile(filepath.Join(dir, "catalog.json"), []byte(catalogOf(pkg)), 0o600))
	id, err := contentHash(t.Context(), dir)
	require.NoError(t, err)
	cached, err = cachePath(id)
	require.NoError(t, err)
	return cached
}

// serves checks the content, and reports whether it came from the cache.
func serves(t *testing.T, dir, pkg string) (fromCache bool) {
	s, err := FromFolder(t.Context(), dir)
	require.NoError(t, err)
	assert.Equal(t, []string{pkg}, packagesOf(t, s))
	bundle, err := s.store.GetBundle(t.Context(), &api.GetBundleRequest{PkgName: pkg, CsvName: pkg + ".v1"})
	require.NoError(t, err)
	assert.Equal(t, "registry.test/"+pkg+":1", bundle.BundlePath)
	return s.work == ""
}

func TestTheCacheGoesByContent(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	folderOf(t, dir, "first")
	assert.False(t, serves(t, dir, "first"))
	folderOf(t, elsewhere, "first")
	assert.True(t, serves(t, elsewhere, "first"))

	// The same size and time, as after a checkout.
	before, err := os.Stat(filepath.Join(dir, "catalog.json"))
	require.NoError(t, err)
	folderOf(t, dir, "other")
	require.NoError(t, os.Chtimes(filepath.Join(dir, "catalog.json"), before.ModTime(), before.ModTime()))
	assert.False(t, serves(t, dir, "other"))
}

func TestADamagedCacheIsHarmless(t *testing.T) {
	dir := t.TempDir()
	cached := folderOf(t, dir, "damaged")
	serves(t, dir, "damaged")
	sound, err := os.ReadFile(cached)
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		damaged := bytes.Clone(sound)
		if at := random.IntN(len(sound)); i%10 == 0 {
			damaged = damaged[:at]
		} else {
			damaged[at] ^= 1 << random.IntN(8)
		}
		require.NoError(t, errors.Join(os.Remove(cached), os.WriteFile(cached, damaged, 0o600)))
		serves(t, dir, "damaged")
	}
	assert.True(t, serves(t, dir, "damaged"))

	// A cache folder that cannot be made.
	t.Setenv("XDG_CACHE_HOME", cached)
	t.Setenv("HOME", cached)
	assert.False(t, serves(t, dir, "damaged"))
}

func TestParallelRunsShareTheCache(t *testing.T) {
	dir := t.TempDir()
	folderOf(t, dir, "parallel")
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() { serves(t, dir, "parallel") })
	}
	runs.Wait()
	assert.True(t, serves(t, dir, "parallel"))
}

func TestTrimKeepsWhatWasUsedLast(t *testing.T) {
	dir := t.TempDir()
	for age, name := range []string{"new", "older", "oldest"} {
		path := filepath.Join(dir, name)
		require.NoError(t, errors.Join(os.WriteFile(path, make([]byte, 10), 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour))))
	}
	trim(dir, 25)
	left, err := fs.Glob(os.DirFS(dir), "*")
	require.NoError(t, err)
	assert.Equal(t, []string{"new", "older"}, left)
}
