package certs

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The working paths need an API server: see test/install.
func TestSetupNamesWhatIsMissing(t *testing.T) {
	dir := t.TempDir()
	_, err := Setup(nil, Options{CertDir: dir})
	assert.ErrorContains(t, err, "loading the serving certificate from "+dir)
	assert.ErrorContains(t, err, "tls.crt")

	_, err = Setup(nil, Options{})
	assert.ErrorContains(t, err, "namespace")
}
