package cluster

import (
	"io"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const csvList = `{"apiVersion": "operators.coreos.com/v1alpha1", "items": [
	{"metadata": {"name": "a.v2", "annotations": {"alm-examples": "[]"}}, "spec": {"description": "long", "replaces": "a.v1"}},
	{"metadata": {"name": "b.v1"}, "status": {"phase": "Succeeded", "message": "fine"}}
], "kind": "ClusterServiceVersionList", "metadata": {"continue": "next", "resourceVersion": "7"}}`

func TestCSVsAreTrimmedAsTheyAreRead(t *testing.T) {
	list, err := decodeCSVs(strings.NewReader(csvList))
	require.NoError(t, err)
	assert.Equal(t, "7", list.ResourceVersion)
	assert.Equal(t, "next", list.Continue)
	require.Len(t, list.Items, 2)
	assert.Empty(t, list.Items[0].Annotations)
	assert.Equal(t, operators.ClusterServiceVersionSpec{Replaces: "a.v1"}, list.Items[0].Spec)
	assert.Equal(t, operators.ClusterServiceVersionStatus{Phase: operators.CSVPhaseSucceeded}, list.Items[1].Status)
}

func TestAListThatBreaksOffIsAnError(t *testing.T) {
	for end := range len(csvList) {
		_, err := decodeCSVs(strings.NewReader(csvList[:end]))
		require.Error(t, err, csvList[:end])
		require.NotErrorIs(t, err, io.EOF)
	}
}
