package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	gittransport "github.com/go-git/go-git/v5/plumbing/transport"
	gitclient "github.com/go-git/go-git/v5/plumbing/transport/client"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// commit writes the files of a Git commit. A branch or tag is looked up every time, so that the cache is never stale.
func (j *job) commit(ctx context.Context) (dir string, err error) {
	gitclient.InstallProtocol("https", githttp.NewClient(j.client))
	gitclient.InstallProtocol("http", githttp.NewClient(j.client))
	repository, err := git.PlainInit(filepath.Join(j.Scratch, "git"), true)
	if err != nil {
		return "", err
	}
	origin := git.NewRemote(repository.Storer, &config.RemoteConfig{Name: git.DefaultRemoteName, URLs: []string{j.Source.URL}})
	var login gittransport.AuthMethod
	if own := j.Network.Own; own.URL == j.Source.URL && own.Password != "" {
		login = &githttp.BasicAuth{Username: cmp.Or(own.Username, "git"), Password: own.Password}
	}
	wanted, hash := j.Source.Version, plumbing.NewHash(j.Source.Version)
	if !plumbing.IsHash(wanted) {
		refs, err := origin.ListContext(ctx, &git.ListOptions{Auth: login})
		if err != nil {
			return "", err
		}
		ref := findRef(refs, cmp.Or(wanted, "HEAD"))
		if ref != nil && ref.Type() == plumbing.SymbolicReference {
			ref = findRef(refs, ref.Target().String())
		}
		if ref == nil {
			return "", fmt.Errorf("it has no branch or tag %q", wanted)
		}
		wanted, hash = ref.Name().String(), ref.Hash()
	}
	return j.cached(hash.String(), func(into *os.Root) error {
		options := &git.FetchOptions{Auth: login, Depth: 1, Tags: git.NoTags, RefSpecs: []config.RefSpec{config.RefSpec(wanted + ":refs/wanted")}}
		err := origin.FetchContext(ctx, options)
		if errors.Is(err, git.ErrExactSHA1NotSupported) {
			options.Depth, options.RefSpecs = 0, []config.RefSpec{"refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"}
			err = origin.FetchContext(ctx, options)
		}
		if err != nil {
			return err
		}
		return j.checkOut(repository, hash, into)
	})
}

func findRef(refs []*plumbing.Reference, name string) *plumbing.Reference {
	for _, prefix := range []string{"", "refs/tags/", "refs/heads/"} {
		if at := slices.IndexFunc(refs, func(ref *plumbing.Reference) bool { return ref.Name().String() == prefix+name }); at >= 0 {
			return refs[at]
		}
	}
	return nil
}

// checkOut writes through an os.Root and counts as it goes, which Git's own checkout does not.
func (j *job) checkOut(repository *git.Repository, hash plumbing.Hash, into *os.Root) error {
	if tag, err := repository.TagObject(hash); err == nil {
		hash = tag.Target
	}
	commit, err := repository.CommitObject(hash)
	if err != nil {
		return fmt.Errorf("commit %s: %w", hash, err)
	}
	files, err := commit.Files()
	if err != nil {
		return err
	}
	return files.ForEach(func(file *object.File) error {
		if err := j.makeRoom(into, file.Name, file.Size); err != nil {
			return err
		}
		content, err := file.Contents()
		if err != nil {
			return err
		}
		if file.Mode == filemode.Symlink {
			return into.Symlink(content, file.Name)
		}
		return into.WriteFile(file.Name, []byte(content), 0o600)
	})
}
