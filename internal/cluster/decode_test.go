package cluster

import (
	"io"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const csvList = `{"apiVersion": "operators.coreos.com/v1alpha1", "items": [
	{"metadata": {"name": "a.v2", "annotations": {"alm-examples": "[]"}}, "spec": {"description": "long", "replaces": "a.v1"}},
	{"metadata": {"name": "b.v1"}, "status": {"phase": "Succeeded", "message": "fine"}}
], "kind": "ClusterServiceVersionList", "metadata": {"continue": "next", "resourceVersion": "7"}}`

var csvKind = watchedKind{object: &operators.ClusterServiceVersion{}, transform: trim(trimCSV)}

func TestCSVsAreTrimmedAsTheyAreRead(t *testing.T) {
	list, err := csvKind.decodeList(strings.NewReader(csvList))
	require.NoError(t, err)
	assert.Equal(t, "7", list.ResourceVersion)
	assert.Equal(t, "next", list.Continue)
	require.Len(t, list.Items, 2)
	assert.Empty(t, list.Items[0].(*operators.ClusterServiceVersion).Annotations)
	assert.Equal(t, operators.ClusterServiceVersionSpec{Replaces: "a.v1"}, list.Items[0].(*operators.ClusterServiceVersion).Spec)
	assert.Equal(t, operators.ClusterServiceVersionStatus{Phase: operators.CSVPhaseSucceeded}, list.Items[1].(*operators.ClusterServiceVersion).Status)
}

func TestAListThatBreaksOffIsAnError(t *testing.T) {
	for end := range len(csvList) {
		_, err := csvKind.decodeList(strings.NewReader(csvList[:end]))
		require.Error(t, err, csvList[:end])
		require.NotErrorIs(t, err, io.EOF)
	}
}

func TestOneMalformedObjectSpoilsOnlyItself(t *testing.T) {
	list, err := csvKind.decodeList(strings.NewReader(strings.Replace(csvList, `"replaces": "a.v1"`, `"version": "abc"`, 1)))
	require.NoError(t, err)
	require.Len(t, list.Items, 2)
	assert.ErrorContains(t, malformed(list.Items[0].(client.Object)), "a.v2 is malformed")
	assert.NoError(t, malformed(list.Items[1].(client.Object)))
}
